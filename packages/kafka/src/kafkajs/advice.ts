import { messageOf } from '@rxactly/core/errors';
import type { Settings } from './settings';

/** By Node's code for a failed TLS handshake. */
const TLS_ADVICE: readonly (readonly [code: RegExp, advice: string])[] = [
  [
    /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/,
    'Give "ssl.ca" the authority that signed the broker\'s certificate.',
  ],
  [
    /ALERT_(\w*CERTIFICATE|UNKNOWN_CA|HANDSHAKE_FAILURE)/,
    'The broker may want a client certificate that it trusts, in "ssl.cert" and "ssl.key".',
  ],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|ECONNRESET/, 'If this port has no TLS, check the "ssl" setting.'],
];
const ILLEGAL_SASL_STATE = 34;

function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

/** Why a connection failed, as sentences. */
export function explainFailure(failure: unknown, { ssl }: Settings): string {
  // OpenSSL's messages are a line of its own internals, around one reason.
  const reason = messageOf(failure).replace(/\w+:error:\w+:SSL routines:\w*:([^:]+):.*/s, '$1');
  const advice = ssl && TLS_ADVICE.find(([code]) => code.test(String(codeOf(failure))))?.[1];
  return advice ? `${reason}. ${advice}` : `${reason}.`;
}

/** What to do about a login that the broker turned down. */
export function adviceOnRefusal(refusal: unknown, { sasl }: Settings): string {
  if (codeOf(refusal) === ILLEGAL_SASL_STATE)
    return 'This listener takes no login. Check the port, or leave "sasl" out';
  const padded = Object.entries(sasl ?? {}).find(([, value]) => typeof value === 'string' && value !== value.trim());
  return padded
    ? `"sasl.${padded[0]}" begins or ends with white space, such as the line break that ends a file`
    : 'Check the mechanism and credentials in "sasl"';
}
