// A fact holds the metrics of one page, query, country and device on one day. Every report aggregates facts.
// A day's facts are one Int32Array with FACT_LENGTH elements per fact, at the following offsets.
export const PAGE_OFFSET = 0;
export const QUERY_OFFSET = 1;
export const MARKET_OFFSET = 2;
export const CLICKS_OFFSET = 3;
export const IMPRESSIONS_OFFSET = 4;
export const POSITION_SUM_OFFSET = 5;
export const FLAGS_OFFSET = 6;
export const FACT_LENGTH = 7;

/** For the other query ids, see `Vocabulary.getQueryText`. */
export const ANONYMIZED_QUERY_ID = 0;

/** The page ranks below another page of the site in the same results, so `byProperty` excludes its impressions. */
export const SECOND_RESULT_FLAG = 1;
export const AI_SCOPE_FLAG = 2;
export const BRANDED_FLAG = 4;
/** The fact is not among the top DAILY_ROW_CAP rows that Google stores for a day. */
export const BEYOND_CAP_FLAG = 8;
/** The flag of `APPEARANCES[i]` is `FIRST_APPEARANCE_FLAG << i`. A fact can have several. */
export const FIRST_APPEARANCE_FLAG = 16;
export const APPEARANCES = ['PRODUCT_SNIPPETS', 'REVIEW_SNIPPET', 'VIDEO'];

export const DAILY_ROW_CAP = 50_000;

export const COUNTRIES =
  'usa gbr ind can deu aus fra nld bra esp ita mex swe irl jpn pol nzl phl zaf che bel nor dnk idn sgp tur kor arg prt fin aut vnm col nga zzz'.split(
    ' ',
  );
export const DEVICES = ['MOBILE', 'DESKTOP', 'TABLET'];
const DEVICE_WEIGHTS = [1, 0.62, 0.07];

/** Every combination of country and device, in descending order of traffic. */
export const MARKETS = COUNTRIES.flatMap((_, countryIndex) =>
  DEVICE_WEIGHTS.map((deviceWeight, deviceIndex) => ({
    countryIndex,
    deviceIndex,
    weight: deviceWeight / (countryIndex + 1) ** 1.2,
  })),
).sort((a, b) => b.weight - a.weight);

/** Returns about `fraction` of the impressions of `facts`, and at least one. Facts that are left with none are dropped. */
export function shrinkFacts(facts: Int32Array, fraction: number): Int32Array {
  const shrunkFacts: number[] = [];
  let unallocatedImpressions = 0;
  for (let offset = 0; offset < facts.length; offset += FACT_LENGTH) {
    const fact = facts.slice(offset, offset + FACT_LENGTH);
    // Without the result above it, a second result would yield a row with no impressions.
    if (fact[FLAGS_OFFSET]! & SECOND_RESULT_FLAG) continue;
    const originalImpressions = fact[IMPRESSIONS_OFFSET]!;
    unallocatedImpressions += originalImpressions * fraction;
    const impressions = Math.min(originalImpressions, Math.ceil(unallocatedImpressions));
    if (impressions <= 0) continue;
    unallocatedImpressions -= impressions;
    for (const metricOffset of [CLICKS_OFFSET, IMPRESSIONS_OFFSET, POSITION_SUM_OFFSET]) {
      fact[metricOffset] = Math.round((fact[metricOffset]! * impressions) / originalImpressions);
    }
    shrunkFacts.push(...fact);
  }
  return Int32Array.from(shrunkFacts);
}
