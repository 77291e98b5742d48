type Zstd = typeof import('@bokuweb/zstd-wasm');

let loaded: Promise<Zstd> | undefined;

/** The library may be initialised only once. */
export function loadZstd(): Promise<Zstd> {
  return (loaded ??= import('@bokuweb/zstd-wasm').then((zstd) => zstd.init().then(() => zstd)));
}
