import { startKafka } from '@rxactly/testing/servers';
import type { KafkaConfig } from '../../src';
import { makeCertificates } from './certificates';

/** How long a login lasts on the listener SHORT. */
export const SESSION_MS = 2500;
/** Users with no permissions until a test grants some. */
export const GUESTS = Array.from({ length: 40 }, (_, index) => `guest${index}`);

export type SecuredKafka = Awaited<ReturnType<typeof startSecuredKafka>>;

/** One broker with access control, and a listener for each way in. Every secret has the word "secret" in it. */
export async function startSecuredKafka() {
  const { ca, broker, owner, stranger } = await makeCertificates();
  const module = (name: string, options = '') => `org.apache.kafka.common.security.${name} required ${options};`;
  const passwords = ['owner', ...GUESTS].map((user) => `user_${user}="${user}-secret"`).join(' ');
  const plain = module('plain.PlainLoginModule', passwords);
  const kafka = await startKafka({
    securityProtocol: 'SASL_PLAINTEXT',
    listeners: { TLS: 'SSL', MUTUAL: 'SSL', SHORT: 'SASL_SSL' },
    scramUsers: { owner: 'owner-secret' },
    settings: {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.key': broker.key,
      'ssl.keystore.certificate.chain': broker.cert,
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.certificates': ca,
      'listener.name.mutual.ssl.client.auth': 'required',
      'listener.name.client.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
      'listener.name.client.scram-sha-512.sasl.jaas.config': module('scram.ScramLoginModule'),
      'listener.name.client.scram-sha-512.connections.max.reauth.ms': 600,
      'listener.name.client.plain.sasl.jaas.config': plain,
      'listener.name.short.sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
      'listener.name.short.plain.sasl.jaas.config': plain,
      'listener.name.short.scram-sha-256.sasl.jaas.config': module('scram.ScramLoginModule'),
      'listener.name.short.scram-sha-512.sasl.jaas.config': module('scram.ScramLoginModule'),
      'listener.name.short.oauthbearer.sasl.jaas.config': module(
        'oauthbearer.OAuthBearerLoginModule',
        'unsecuredLoginStringClaim_sub="broker"',
      ),
      'listener.name.short.connections.max.reauth.ms': SESSION_MS,
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS;User:owner;User:CN=owner',
    },
  });
  return {
    brokers: kafka.brokers,
    directBrokers: kafka.directBrokers,
    stop: () => kafka.stop(),
    certificates: { ca, owner, stranger },
    /** With PLAIN and no TLS, for as long as the connection lasts. */
    as: (username: string, password = `${username}-secret`): KafkaConfig => ({
      brokers: kafka.brokers,
      connectionTimeout: 10_000,
      sasl: Object.freeze({ mechanism: 'plain', username, password }),
    }),
    on: (listener: 'TLS' | 'MUTUAL' | 'SHORT', more: Partial<KafkaConfig> = {}): KafkaConfig => ({
      brokers: kafka.brokersOn(listener),
      connectionTimeout: 10_000,
      ssl: { ca },
      ...more,
    }),
  };
}

/** An unsigned JSON web token, which is what a broker takes when it has no identity provider. */
export function tokenFor(user: string, expiresAt: number) {
  const parts = [{ alg: 'none' }, { sub: user, exp: expiresAt / 1000 }];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}
