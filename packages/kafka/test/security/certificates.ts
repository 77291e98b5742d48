import { outputOf, startProgram, temporaryFolder } from '@rxactly/testing/servers';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';

/** A new authority with a broker's and a client's certificate, and a client's that nobody has signed. All as PEM. */
export async function makeCertificates() {
  const folder = await temporaryFolder('certificates');
  const path = (file: string) => join(folder.path, file);
  async function make(name: string, ...more: string[]) {
    const args = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
    const files = ['-keyout', path(`${name}.key`), '-out', path(`${name}.pem`)];
    await outputOf('openssl', startProgram('openssl', [...args, '-subj', `/CN=${name}`, ...files, ...more]));
    return { key: await readFile(files[1], 'utf8'), cert: await readFile(files[3], 'utf8') };
  }
  const signed = [
    '-CA',
    path('authority.pem'),
    '-CAkey',
    path('authority.key'),
    '-addext',
    'basicConstraints=CA:FALSE',
  ];
  try {
    return {
      ca: (await make('authority')).cert,
      broker: await make('broker', ...signed, '-addext', 'subjectAltName=IP:127.0.0.1'),
      owner: await make('owner', ...signed),
      stranger: await make('stranger'),
    };
  } finally {
    await folder.remove();
  }
}
