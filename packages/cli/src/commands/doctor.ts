import { isLogError } from '@rxactly/core/log/index';
import type { Plan } from '@rxactly/core/topology/plan';
import { loadAppFile, plansOf } from '../app-file';
import { type OperatedCluster, withCluster } from '../cluster';
import { type Config, loadConfig } from '../config';
import { checkAccess } from '../doctor/access';
import { checkStart } from '../doctor/dry-start';
import { checkDurability } from '../doctor/durability';
import { CHECKS, type Finding } from '../doctor/finding';
import { checkLayout } from '../doctor/layout';
import { admit } from '../doctor/patient';
import { checkOpenTransactions } from '../doctor/transactions';
import { Exit, UsageError } from '../failure';
import type { ClusterFlags } from '../flags';
import { counted, harmless, print, printJson, withProgress } from '../terminal';
import { durationOf } from '../times';

interface DoctorFlags extends ClusterFlags {
  readonly ignore?: readonly string[];
  readonly patience: string;
}

/** One with no topology is about the cluster. */
type Reported = Finding & { readonly topology?: string };

const LEVELS = ['error', 'warning', 'note'];

const OLDER_COORDINATOR: Finding = {
  check: 'broker-version',
  level: 'note',
  message:
    'A broker is older than Kafka 4.0. Before 3.9.1, a group coordinator that lags can mix up the offsets of two ' +
    'transactions (KAFKA-17507), which the app can guard against only in part.',
  remedy: 'Run Kafka 3.9.1 or later.',
};

export async function doctor(app: string, flags: DoctorFlags): Promise<number> {
  const { ignore = [] } = flags;
  const unknown = ignore.find((name) => !CHECKS.some((check) => check === name));
  if (unknown) throw new UsageError(`There is no check "${unknown}". The checks are ${CHECKS.join(', ')}.`);
  const patienceMs = durationOf(flags.patience, '--patience');
  const config = await loadConfig(flags);
  const plans = plansOf(await loadAppFile(app, flags));

  const examineAll = async (cluster: OperatedCluster): Promise<Reported[]> => [
    ...((await cluster.hasOlderCoordinator()) ? [OLDER_COORDINATOR] : []),
    ...(await Promise.all(plans.map((plan) => examine(plan, cluster, config, patienceMs)))).flat(),
  ];
  const all = await withProgress('Examining', () => withCluster(flags, config, examineAll)).catch(asFinding);
  const findings = all
    .filter(({ check }) => !ignore.includes(check))
    .sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  const isOk = findings.every(({ level }) => level === 'note');
  await (flags.json ? printJson({ ok: isOk, findings }) : print(harmless(asText(findings, plans.length > 1))));
  return isOk ? Exit.ok : Exit.findings;
}

async function examine(plan: Plan, cluster: OperatedCluster, config: Config, patienceMs: number): Promise<Reported[]> {
  const patient = await admit(plan, cluster);
  const findings = [...checkDurability(patient), ...checkLayout(patient)];
  findings.push(...(await Promise.all([checkAccess(patient), checkOpenTransactions(patient, patienceMs)])).flat());
  // It would only meet one of those again, or wait on it.
  if (findings.some(({ level }) => level === 'error')) {
    const message = 'Offsets and stored state were not checked, since other errors come first.';
    findings.push({ check: 'start-up', level: 'note', message, remedy: 'Run doctor again once those are mended.' });
  } else findings.push(...(await checkStart(patient, config)));
  return findings.map((finding) => ({ topology: plan.name, ...finding }));
}

function asFinding(error: unknown): Reported[] {
  if (!isLogError(error, 'unavailable', 'denied', 'unusable')) throw error;
  const { message } = error;
  if (/2\.8 or later/.test(message))
    return [{ check: 'broker-version', level: 'error', message, remedy: 'Upgrade Kafka.' }];
  const remedy =
    'Check the brokers, the TLS and SASL settings, and that this machine reaches each advertised listener.';
  return [{ check: 'connection', level: 'error', message, remedy }];
}

function asText(findings: readonly Reported[], namesTopologies: boolean): string {
  const entries = findings.map(({ level, check, topology, message, remedy }) =>
    [
      `${level}: ${check}${namesTopologies && topology ? ` (${topology})` : ''}`,
      `  ${message}`,
      ...(remedy ? [`  Remedy: ${remedy}`] : []),
    ].join('\n'),
  );
  const [errors, warnings] = LEVELS.map((level) => findings.filter((finding) => finding.level === level).length);
  const sum =
    errors + warnings === 0 ? 'No problem found.' : `${counted(errors, 'error')}, ${counted(warnings, 'warning')}.`;
  return [...entries, sum].join('\n\n');
}
