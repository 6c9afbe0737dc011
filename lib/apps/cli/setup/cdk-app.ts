import { exec } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtempDisposable, readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { formatJsonDocument } from '../format.ts';
import { addToGitignore } from './files.ts';

const REQUIRED_PACKAGES = ['searchlode', 'aws-cdk', 'aws-cdk-lib', 'constructs'];
const APP_FILE_NAME = 'searchlode-app.mjs';
const TARBALL_PATH = 'vendor/searchlode.tgz';

type VersionRanges = Record<string, string>;

interface PackageManifest {
  name?: string;
  files: string[];
  dependencies?: VersionRanges;
  devDependencies?: VersionRanges;
}

interface ScaffoldResult {
  writtenFiles: string[];
  /** Undefined if the project already declares every required package. */
  installCommand?: string;
  /** Whether cdk.json runs the user's own app. */
  hasOtherApp: boolean;
}

async function readManifest(path: string): Promise<PackageManifest> {
  const text = await readFile(path, 'utf8');
  // `trim` also removes a byte order mark.
  return JSON.parse(text.trim());
}

/** searchlode is not published to a registry, so the app depends on a tarball of the running build. */
async function packRunningBuild(packageRoot: string, manifest: PackageManifest, tarballPath: string): Promise<void> {
  await mkdir(dirname(tarballPath), { recursive: true });
  await using buildDirectory = await mkdtempDisposable(join(tmpdir(), 'searchlode-'));
  for (const path of manifest.files) {
    const sourcePath = join(packageRoot, path);
    if (existsSync(sourcePath)) await cp(sourcePath, join(buildDirectory.path, path), { recursive: true });
  }
  // npm would run the `prepare` script, which needs source files that an installed package lacks.
  await writeFile(join(buildDirectory.path, 'package.json'), formatJsonDocument({ ...manifest, scripts: undefined }));
  const { stdout } = await promisify(exec)('npm pack --silent', { cwd: buildDirectory.path });
  await cp(join(buildDirectory.path, stdout.trim()), tarballPath);
}

function findMissingDependencies(ownManifest: PackageManifest, projectManifest?: PackageManifest): VersionRanges {
  const declaredVersions = { ...projectManifest?.dependencies, ...projectManifest?.devDependencies };
  const missingNames = REQUIRED_PACKAGES.filter((name) => name !== projectManifest?.name && !declaredVersions[name]);
  return Object.fromEntries(
    missingNames.map((name) => [name, ownManifest.devDependencies?.[name] ?? `file:${TARBALL_PATH}`]),
  );
}

function buildInstallCommand(dependencies: VersionRanges): string | undefined {
  const specifiers = Object.entries(dependencies).map(([name, version]) => `"${name}@${version}"`);
  return specifiers.length > 0 ? `npm install ${specifiers.join(' ')}` : undefined;
}

/** Writes the missing files of a CDK app into the directory of `configPath`. It overwrites none. */
export async function scaffoldCdkApp(configPath: string): Promise<ScaffoldResult> {
  const directory = dirname(configPath);
  const hasFile = (name: string) => existsSync(join(directory, name));
  await addToGitignore(directory, [join(directory, 'node_modules'), join(directory, 'cdk.out')]);
  const ownManifestPath = createRequire(import.meta.url).resolve('searchlode/package.json');
  const ownManifest = await readManifest(ownManifestPath);
  const projectManifest = hasFile('package.json') ? await readManifest(join(directory, 'package.json')) : undefined;
  const dependencies = findMissingDependencies(ownManifest, projectManifest);

  const writtenFiles: string[] = [];
  async function writeIfMissing(name: string, text: string): Promise<void> {
    if (hasFile(name)) return;
    await writeFile(join(directory, name), text);
    writtenFiles.push(name);
  }
  if (!hasFile('cdk.json')) await writeIfMissing(APP_FILE_NAME, "import 'searchlode/app';\n");
  const cdkSettings = { app: `node ${APP_FILE_NAME}`, notices: false, context: { config: basename(configPath) } };
  await writeIfMissing('cdk.json', formatJsonDocument(cdkSettings));
  await writeIfMissing('package.json', formatJsonDocument({ private: true, dependencies }));
  if (dependencies.searchlode && !hasFile(TARBALL_PATH)) {
    await packRunningBuild(dirname(ownManifestPath), ownManifest, join(directory, TARBALL_PATH));
    writtenFiles.push(TARBALL_PATH);
  }

  return {
    writtenFiles,
    installCommand: projectManifest ? buildInstallCommand(dependencies) : 'npm install',
    hasOtherApp: !hasFile(APP_FILE_NAME) && projectManifest?.name !== ownManifest.name,
  };
}
