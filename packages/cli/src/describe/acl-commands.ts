import type { Acl } from '@rxactly/core/topology/acls';
import type { Description } from '@rxactly/core/topology/description';
import { UsageError } from '../failure';
import { shellWord } from '../terminal';

export function aclCommands(topologies: readonly Description[], principal: string): string[] {
  if (!/^\w+:./.test(principal)) throw new UsageError('--acls needs a principal with its type, such as User:ledger.');
  const commands = topologies.flatMap(({ acls }) => acls.map((acl) => `kafka-acls.sh "$@" ${grantOf(acl, principal)}`));
  return [
    '#!/bin/sh',
    '# Give this script --bootstrap-server, and --command-config if need be.',
    'set -e',
    ...new Set(commands),
  ];
}

function grantOf({ resource, name, match, operations }: Acl, principal: string): string {
  return [
    ...['--add', '--allow-principal', principal, `--${resource}`, name, '--resource-pattern-type', match],
    ...operations.flatMap((operation) => ['--operation', operation]),
  ]
    .map(shellWord)
    .join(' ');
}
