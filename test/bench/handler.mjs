// node handler.mjs BUNDLE [EVENT_FILE]: starts a Lambda bundle in a process of its own, and gives it one event.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const [bundle, eventFile] = process.argv.slice(2);
const { handler } = await import(pathToFileURL(bundle).href);
if (eventFile) {
  const context = { awsRequestId: 'bench', invokedFunctionArn: '', getRemainingTimeInMillis: () => 300_000 };
  const { error } = await handler(JSON.parse(readFileSync(eventFile, 'utf8')), context);
  if (error) throw new Error(error.failure.message);
}
process.exit();
