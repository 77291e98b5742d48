import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const folders = (process.env.PATH ?? '').split(delimiter);
const executablePath =
  process.env.RXACTLY_TEST_CHROMIUM ??
  ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((path) => existsSync(path));

export const hasChromium = executablePath !== undefined;

export const launchChromium = () => chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
