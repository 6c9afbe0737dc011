// An oxlint plugin that rejects declarations whose names break the project's vocabulary (docs/extending.md).

/** Maps each retired word to the term that replaces it. A name is rejected if any of its words is listed. */
const RETIRED_WORDS = new Map(
  Object.entries({
    allowance: 'requestBudget',
    barren: 'empty',
    calm: 'noFaults',
    crowd: 'activePropertyCount',
    dice: 'seededRandom',
    doubtful: 'unverified',
    doubts: 'missingValueCount',
    fate: 'status or action',
    flaw: 'error',
    folder: 'directory or prefix',
    folders: 'directories or prefixes',
    fulfil: 'execute',
    holdings: 'accountProperties',
    hopeless: 'usuallyMismatches',
    hurried: 'accelerated',
    lane: 'taskProducer',
    lanes: 'taskScheduler',
    learnt: 'adaptive',
    ledger: 'sliceVersions',
    linger: 'idleWait',
    memo: 'sourceMetadata',
    mended: 'resolved',
    misbehave: 'injectFaults',
    pacer: 'rateLimiter',
    pacers: 'rateLimiters',
    park: 'quarantine',
    parked: 'quarantined',
    patience: 'timeout',
    piles: 'spillFiles',
    poorer: 'suspectedDataLoss',
    receipt: 'loadCheckpoint',
    refuted: 'invalid',
    rehearsal: 'harness',
    reply: 'response',
    replies: 'responses',
    restless: 'notConverged',
    ring: 'trigger',
    strangers: 'malformedRecords',
    strays: 'orphans',
    strikes: 'retryState',
    struck: 'recordFailure',
    truth: 'expected',
    wanted: 'expected or configured',
    wiring: 'stackOutputs',
    world: 'fixture',
  }),
);

/** Words that are rejected only as a whole name, because they are standard inside longer names. */
const RETIRED_NAMES = new Map(
  Object.entries({
    at: 'index, or a name such as startedAt',
    each: "the element's noun",
    place: 'index or location',
    shift: 'offset',
    verdict: 'result',
    ask: 'query or request',
    tell: 'notify',
  }),
);

const VERBLESS_SUFFIX = /[a-z\d](Of|For)$/;

const splitWords = (name) => name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g)?.map((word) => word.toLowerCase()) ?? [];

/** Returns why `name` is rejected, or undefined if it is accepted. */
export function findNameError(name) {
  const replacement = RETIRED_NAMES.get(name.toLowerCase());
  if (replacement) return `"${name}" is a retired name. Use ${replacement}.`;
  const retiredWord = splitWords(name).find((word) => RETIRED_WORDS.has(word));
  if (retiredWord)
    return `"${name}" contains the retired word "${retiredWord}". Use ${RETIRED_WORDS.get(retiredWord)}.`;
  if (VERBLESS_SUFFIX.test(name) && name !== 'waitFor') {
    return `"${name}" has no verb. Use getX, toX, buildX, parseX, computeX or loadX.`;
  }
  return undefined;
}

function createRule(context) {
  function checkIdentifier(node) {
    const message = node?.name && findNameError(node.name);
    if (message) context.report({ node, message });
  }
  const checkKey = (node) => checkIdentifier(node.key);

  return {
    // Data properties are not checked: stored documents and JSON output keep their released field names.
    'Program:exit'() {
      for (const scope of context.sourceCode.scopeManager.scopes) {
        for (const variable of scope.variables) {
          const [definition] = variable.defs;
          if (definition && definition.type !== 'ImportBinding') checkIdentifier(definition.name);
        }
      }
    },
    MethodDefinition: checkKey,
    PropertyDefinition: checkKey,
    TSMethodSignature: checkKey,
    Property(node) {
      if (/Function/.test(node.value.type)) checkKey(node);
    },
  };
}

export default { meta: { name: 'searchlode' }, rules: { vocabulary: { create: createRule } } };
