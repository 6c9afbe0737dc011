declare module 'fs-native-extensions' {
  /** Acquires an exclusive lock on the file. Returns false if another descriptor holds a lock. */
  export function tryLock(fileDescriptor: number): boolean;
}
