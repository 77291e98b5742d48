/** The first byte of each value. These numbers are stored, so they never change. */
export const UNDEFINED = 1;
export const NULL = 2;
export const FALSE = 3;
export const TRUE = 4;
export const INTEGER = 5;
export const FLOAT = 6;
export const BIGINT = 7;
export const UTF8 = 8;
export const UTF16 = 9;
export const DATE = 10;
export const BUFFER = 11;
export const BYTES = 12;
export const ARRAY = 13;
export const HOLE = 14;
export const MAP = 15;
export const SET = 16;
export const OBJECT = 17;
export const BARE_OBJECT = 18;
/** Plus the length, up to `LONGEST_ASCII`. */
export const ASCII = 64;
export const LONGEST_ASCII = 63;
/** Plus the number, up to `LARGEST_SMALL`. */
export const SMALL = 128;
export const LARGEST_SMALL = 127;

/** Lists of property names up to this many bytes are remembered, since most objects repeat them. */
export const LONGEST_SHAPE = 512;
