// The thresholds that an analysis shares with the view that answers the same question.

/** The positions from which a small gain brings the most clicks. */
export const STRIKING_DISTANCE = { bestPosition: 4, worstPosition: 20 };

/**
 * A competing page has at least 1 / MIN_SHARE_DIVISOR of the query's impressions. Almost every query has a few
 * impressions on other pages.
 */
export const MIN_SHARE_DIVISOR = 10;
