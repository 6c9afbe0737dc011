// Google's ranking updates (status.search.google.com) and Search Console's logging errors (help page 6211453).
// The list is not complete, and sources differ on end dates by a day.
import type { Day } from '../core/dates.ts';
import type { CalendarEvent } from './analysis.ts';

interface GoogleEvent extends CalendarEvent {
  /** Default: every search type. */
  searchType?: string;
}

const buildUpdate = (from: Day, to: Day, text: string): GoogleEvent => ({ kind: 'ranking_update', from, to, text });
const buildError = (from: Day, to: Day, text: string): GoogleEvent => ({ kind: 'logging_error', from, to, text });

export const GOOGLE_EVENTS: GoogleEvent[] = [
  buildUpdate('2025-03-13', '2025-03-27', 'March 2025 core update'),
  buildUpdate('2025-06-30', '2025-07-17', 'June 2025 core update'),
  buildUpdate('2025-08-26', '2025-09-22', 'August 2025 spam update'),
  buildUpdate('2025-12-11', '2025-12-29', 'December 2025 core update'),
  { ...buildUpdate('2026-02-05', '2026-02-27', 'February 2026 Discover update'), searchType: 'discover' },
  buildUpdate('2026-03-24', '2026-03-25', 'March 2026 spam update'),
  buildUpdate('2026-03-27', '2026-04-08', 'March 2026 core update'),
  buildUpdate('2026-05-21', '2026-06-02', 'May 2026 core update'),
  buildUpdate('2026-06-24', '2026-06-26', 'June 2026 spam update'),
  buildUpdate('2026-08-18', '2026-08-21', 'August 2026 spam update'),
  buildUpdate('2026-09-24', '2026-10-08', 'September 2026 spam update'),
  buildUpdate('2026-11-10', '2026-11-24', 'November 2026 core update'),
  buildError('2025-05-13', '2026-04-27', 'Impressions, CTR and position were logged wrongly; clicks are right'),
  buildError('2026-02-28', '2026-03-01', 'These days are missing from some bulk exports'),
  { ...buildError('2026-05-07', '2026-05-08', 'Discover clicks and impressions are too low'), searchType: 'discover' },
  { ...buildError('2026-11-09', '2026-11-11', 'Generative AI impressions are too low'), searchType: 'web' },
];
