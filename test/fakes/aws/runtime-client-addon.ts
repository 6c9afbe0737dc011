// Preloaded with `--import`. It replaces rapid-client.node, the native addon through which aws-lambda-ric sends its
// HTTP requests. The npm package contains only the addon's source, and compiling that requires cmake, autoconf and a
// build of curl. Handler loading, the context, serialization, error formatting and logging remain AWS's own code.
import { registerHooks } from 'node:module';

const INVOCATION_URL = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation`;

const addon = {
  async next() {
    const response = await fetch(`${INVOCATION_URL}/next`);
    return { bodyJson: await response.text(), headers: Object.fromEntries(response.headers) };
  },
  done(requestId: string, body: string) {
    void fetch(`${INVOCATION_URL}/${requestId}/response`, { method: 'POST', body });
  },
  error(requestId: string, body: string) {
    void fetch(`${INVOCATION_URL}/${requestId}/error`, { method: 'POST', body });
  },
};

// This makes `require` return `addon` itself instead of the module namespace.
export { addon as 'module.exports' };

registerHooks({
  resolve(specifier, context, nextResolve) {
    if (specifier === './rapid-client.node') return { url: import.meta.url, shortCircuit: true };
    return nextResolve(specifier, context);
  },
});
