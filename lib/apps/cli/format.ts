/** Control characters, line separators and bidirectional overrides, with which text can move the cursor or reorder a line. */
const CONTROL_CHARACTERS = /[\p{Cc}\u2028-\u202E\u2066-\u2069]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

function escapeCharacter(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Makes untrusted text safe for a terminal. The escapes are those of JSON, so JSON text remains valid. */
export function escapeControlCharacters(text: string): string {
  return text.replaceAll(CONTROL_CHARACTERS, escapeCharacter);
}

export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? singular : plural}`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

/** Returns `YYYY-MM-DD HH:MM:SS ZONE`, which is the format of the `sv` locale. */
export function formatLocalTime(time: number | string): string {
  return new Date(time).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'long' });
}

export function formatJsonDocument(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
