import { CommanderError } from 'commander';
import { toFailure, unwrapSuppressedError, UsageError } from '../../core/errors.ts';
import { ExitCode } from './exit-codes.ts';
import { buildProgram } from './program.ts';

/** Matches an argument that starts with `--` and contains whitespace, but is not `--flag=value`. */
const SQL_COMMENT_PATTERN = /^--(?![\w-]+=)\S*\s/;

/** Prefixes a statement that starts with a comment with a space, so that it is not parsed as a flag. */
const escapeSqlComments = (argv: string[]): string[] =>
  argv.includes('sql')
    ? argv.map((argument) => (SQL_COMMENT_PATTERN.test(argument) ? ` ${argument}` : argument))
    : argv;

/** Parses and runs one command line, and returns its exit code. */
export async function main(argv: string[]): Promise<ExitCode> {
  let exitCode: ExitCode = ExitCode.success;
  const program = buildProgram(async (runCommand) => {
    exitCode = (await runCommand()) ?? ExitCode.success;
  });
  try {
    await program.parseAsync(escapeSqlComments(argv), { from: 'user' });
    return exitCode;
  } catch (error) {
    // Commander has already printed its message. It also throws after --help and --version.
    if (error instanceof CommanderError) return error.exitCode === 0 ? ExitCode.success : ExitCode.usage;
    const { message, fix } = toFailure(error);
    process.stderr.write(`error: ${message}\nfix: ${fix}\n`);
    return unwrapSuppressedError(error) instanceof UsageError ? ExitCode.usage : ExitCode.failure;
  }
}
