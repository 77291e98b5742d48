export { bytes } from './bytes';
export { type Codec, type CodecUse, NotReady } from './codec';
export { json } from './json';
export { nullable } from './nullable';
export { float64, int16, int32, int64 } from './numbers';
export { decodeBuffer, encodeToBuffer, nullValueError, tombstoneError } from './standalone';
export { text } from './text';
