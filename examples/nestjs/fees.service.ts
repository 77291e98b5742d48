import { Injectable } from '@nestjs/common';

/** An ordinary provider. The topology gets it through `deps`. */
@Injectable()
export class FeesService {
  async feeFor(cents: number): Promise<number> {
    return Math.floor(cents / 100);
  }
}
