import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { getErrorMessage, UsageError } from '../core/errors.ts';
import { sourcePlugins } from '../sources/registry.ts';

/** Many accounts may share one anchor, which the library's default limit treats as a resource exhaustion attack. */
const MAX_ALIAS_COUNT = 10_000;

const sourcesWithDefaults = sourcePlugins.filter(({ configSchema }) => configSchema.safeParse({}).success);

/** The value of a key that is written without one. Any other empty key, such as `sites:`, is rejected. */
const EMPTY_KEY_VALUES: Record<string, object> = {
  ...Object.fromEntries(sourcesWithDefaults.map(({ configKey }) => [configKey, {}])),
  local: {},
  aws: {},
  alerts: {},
  customReports: [],
  exports: [],
  htmlReport: {},
};

/**
 * YAML parses `007` as 7 and `null` as null, but an id or a list item must keep its source text. Any other value becomes
 * a number if it is a plain integer, quoted or not. Other numeric values keep their source text.
 */
function normalizeScalars(document: Document): void {
  visit(document, {
    Scalar(position, node, path) {
      if (position === 'key') return undefined;
      const { value, source = '' } = node;
      const parent = path.at(-1);
      const key = isPair(parent) ? String(parent.key) : '';
      if (value === null && Object.hasOwn(EMPTY_KEY_VALUES, key)) return document.createNode(EMPTY_KEY_VALUES[key]);
      const isText = isSeq(parent) ? source !== '' : key === 'id' && value !== null;
      if (isText) node.value = source;
      else if (/^(0|[1-9]\d{0,8})(\.0+)?$/.test(source)) node.value = Number(source);
      else if (typeof value === 'number') node.value = source;
      return undefined;
    },
  });
}

/** Returns the text offset of the key that `problem`, a `path: problem` string, refers to, or of its nearest ancestor. */
function findProblemOffset(document: Document, problem: string): number | undefined {
  const path = /^[\w.[\]]+(?=: )/.exec(problem)?.[0].match(/\w+/g) ?? [];
  const unknownKey = /unknown key "([^"]+)"/.exec(problem)?.[1];
  const segments = unknownKey ? [...path, unknownKey] : path;
  let node: unknown = document.contents;
  let offset: number | undefined;
  for (const segment of segments) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === segment) : undefined;
    const segmentNode = isSeq(node) ? node.items[Number(segment)] : pair?.key;
    if (!isNode(segmentNode)) continue;
    node = pair ? pair.value : segmentNode;
    offset = segmentNode.range?.[0] ?? offset;
  }
  return offset;
}

interface ParsedYaml {
  input: unknown;
  /** Prefixes a `path: problem` string with the line number of its path. */
  addLineNumber: (problem: string) => string;
}

/** Throws a `UsageError` that names `fileName` if `fileText` is not valid YAML. */
export function parseConfigYaml(fileText: string, fileName: string): ParsedYaml {
  const text = fileText.replaceAll(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const formatLine = (offset: number) => `line ${lineCounter.linePos(offset).line}`;
  const createSyntaxError = (cause: string) =>
    new UsageError(
      `${fileName} is not valid YAML: ${cause}.`,
      'Correct it. Indent with spaces, and put quotes around a value that starts with * or contains ": ".',
    );
  // Text copied from a web page often contains U+00A0, which looks like an ordinary space.
  const noBreakSpace = /^[ -]*([\w$]+:)?\u00A0/m.exec(text);
  if (noBreakSpace) {
    throw createSyntaxError(`${formatLine(noBreakSpace.index)} has a no-break space instead of an ordinary one`);
  }
  const [parseError] = document.errors;
  if (parseError) throw createSyntaxError(`${formatLine(parseError.pos[0])}: ${parseError.message}`);

  normalizeScalars(document);
  const addLineNumber = (problem: string) => {
    const offset = findProblemOffset(document, problem);
    return offset === undefined ? problem : `${formatLine(offset)}: ${problem}`;
  };
  try {
    return { input: document.toJS({ maxAliasCount: MAX_ALIAS_COUNT }) ?? {}, addLineNumber };
  } catch (aliasError) {
    throw createSyntaxError(getErrorMessage(aliasError));
  }
}
