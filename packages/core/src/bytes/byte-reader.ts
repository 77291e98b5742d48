/** A position in a buffer. Past the end it reads zeros, so callers check `position` against their own bounds. */
export class ByteReader {
  constructor(
    public bytes: Buffer,
    public position = 0,
  ) {}

  /** Kafka's zigzag varint, exact up to 2^52 either side of zero. */
  varint(): number {
    const { bytes } = this;
    let byte = bytes[this.position++];
    let raw = byte & 0x7f;
    for (let shift = 7; byte > 0x7f; shift += 7) {
      if (shift === 28) return this.longVarint(raw);
      byte = bytes[this.position++];
      raw |= (byte & 0x7f) << shift;
    }
    return (raw >>> 1) ^ -(raw & 1);
  }

  private longVarint(low: number): number {
    let half = low >>> 1;
    for (let scale = 2 ** 27, byte = 0x80; byte > 0x7f && scale < 2 ** 63; scale *= 0x80) {
      byte = this.bytes[this.position++];
      half += (byte & 0x7f) * scale;
    }
    return low & 1 ? -half - 1 : half;
  }
}
