import { createHash } from 'node:crypto';

/** Fetches the page again, and swaps in what has changed, except where the reader is selecting text. */
export const SCRIPT = `
async function refresh() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), 'text/html');
    const selection = getSelection();
    for (const part of document.querySelectorAll('[data-live]')) {
      const next = fresh.getElementById(part.id);
      const isInUse = !selection.isCollapsed && selection.containsNode(part, true);
      if (next && !isInUse && !next.isEqualNode(part)) part.replaceWith(next);
    }
    document.getElementById('offline').hidden = true;
  } catch {
    document.getElementById('offline').hidden = false;
  }
}
(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (!document.hidden) await refresh();
  }
})();
`;

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f4f5f8; --card: #fff; --line: #e1e4eb; --text: #1a1f2b; --soft: #5f687a;
  --accent: #3d5ce0; --good: #13794a; --warn: #9a5b00; --bad: #c42b3c;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181c25; --line: #2a303d; --text: #e6e9f0; --soft: #97a0b3;
    --accent: #8099ff; --good: #4fcb8d; --warn: #f0b04a; --bad: #ff7b88;
  }
}
.c0 { --colour: #4c6ef5 } .c1 { --colour: #0ca678 } .c2 { --colour: #e8790c }
.c3 { --colour: #ae3ec9 } .c4 { --colour: #1098ad } .c5 { --colour: #d6336c } .nobody { --colour: var(--soft) }

* { box-sizing: border-box }
body { max-width: 1320px; margin: 0 auto; padding: 18px 20px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
a { color: var(--accent) }
h1 { margin: 0 6px 0 0; font-size: 22px; overflow-wrap: anywhere }
h2, dt { margin: 0 0 10px; color: var(--soft); font-size: 11px; font-weight: 600; letter-spacing: .06em; text-transform: uppercase }
h3 { margin: 0 0 5px; font-size: 13px; font-weight: 500; overflow-wrap: anywhere }
header, nav, footer { display: flex; flex-wrap: wrap; align-items: center; gap: 8px }
header { margin-bottom: 14px }
nav { flex: 1; gap: 14px; margin-left: 10px }
footer { gap: 16px; font-size: 12px }
.brand { padding-right: 12px; margin-right: 4px; border-right: 1px solid var(--line); color: var(--accent); font-size: 16px; font-weight: 700 }
.note { margin: 0; color: var(--soft) }
.card { min-width: 0; margin-bottom: 12px; padding: 14px 16px; border: 1px solid var(--line); border-radius: 10px; background: var(--card) }
.scrolls { overflow-x: auto }
.problem { margin: 0 0 12px; padding: 9px 14px; border-radius: 8px; color: var(--bad); overflow-wrap: anywhere;
  background: color-mix(in srgb, var(--bad) 11%, var(--card)) }
.problem.notice { color: var(--warn); background: color-mix(in srgb, var(--warn) 12%, var(--card)) }
#offline:not([hidden]) ~ * { opacity: .5 }

.tiles, .charts, .columns { display: grid; column-gap: 12px; margin: 0 }
.tiles { grid-template-columns: repeat(auto-fit, minmax(130px, 1fr)) }
.charts { grid-template-columns: repeat(auto-fit, minmax(300px, 1fr)) }
.columns { grid-template-columns: minmax(0, 1fr); align-items: start }
@media (min-width: 1000px) { .columns { grid-template-columns: minmax(0, 1fr) 340px } }
dt { margin-bottom: 2px }
dd { margin: 0; font-size: 24px; font-weight: 600; white-space: nowrap }
dd small { color: var(--soft); font-size: 13px; font-weight: 400 }
.bad dd { color: var(--bad) }

.badge { --colour: var(--soft); padding: 2px 9px; border-radius: 10px; color: var(--colour); font-size: 12px; font-weight: 600;
  white-space: nowrap; background: color-mix(in srgb, var(--colour) 13%, transparent) }
.running, .working { --colour: var(--good) }
.badge.restoring, .badge.starting { --colour: var(--accent) }
.blocked, .paused, .recovering { --colour: var(--warn) }
.failed, .stalled { --colour: var(--bad) }

svg { display: block }
svg text { fill: var(--soft); font-size: 11px }
#topology svg + svg { margin-top: 8px }
.node rect { fill: var(--card); stroke: color-mix(in srgb, var(--soft) 45%, var(--card)) }
.node.topic rect { fill: color-mix(in srgb, var(--accent) 8%, var(--card)); stroke: color-mix(in srgb, var(--accent) 55%, var(--card)) }
.node .title { fill: var(--text); font-size: 13px; font-weight: 600 }
.node .facts { fill: var(--accent); font-size: 11.5px }
.node.failing rect { stroke: var(--bad) }
.node.failing .facts { fill: var(--bad) }
.edge { fill: none; stroke: var(--soft); stroke-width: 1.2 }
.head { fill: var(--soft) }
.side { text-anchor: middle; paint-order: stroke; stroke: var(--card); stroke-width: 5px }
.end { text-anchor: end }
.grid { stroke: var(--line) }
polyline { fill: none; stroke: var(--colour); stroke-width: 1.8; stroke-linejoin: round }
polygon { fill: var(--colour); opacity: .08 }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; margin: 6px 0 0; padding: 0; list-style: none; font-size: 12px; overflow-wrap: anywhere }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; border-radius: 3px; background: var(--colour) }
.cells { display: flex; flex-wrap: wrap; gap: 3px; margin-bottom: 10px }
.cells span { min-width: 28px; padding: 3px; border-radius: 5px; background: var(--colour); color: #fff; font-size: 12px; font-weight: 600; text-align: center }

table { width: 100%; border-collapse: collapse; font-size: 13px }
th { color: var(--soft); font-size: 12px; font-weight: 500; text-align: left }
th, td { padding: 5px 14px 5px 0; vertical-align: baseline }
th:last-child, td:last-child { padding-right: 0 }
thead + tbody td, tr + tr td { border-top: 1px solid var(--line) }
.number { text-align: right; white-space: nowrap }
.name { max-width: 260px; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
#stores .name { max-width: 140px }
.detail { width: 100%; min-width: 200px; color: var(--soft); font-size: 12px }
.when { color: var(--soft); white-space: nowrap }
.message { width: 100%; min-width: 300px; overflow-wrap: anywhere; white-space: pre-wrap }
.message.error { color: var(--bad) }
progress { width: 90px; margin-right: 6px; accent-color: var(--accent); vertical-align: middle }
`;

const hashOf = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** The browser runs these two and loads nothing else, whatever a name or an error message holds. */
export const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  `script-src ${hashOf(SCRIPT)}`,
  `style-src ${hashOf(STYLE)}`,
  "connect-src 'self'",
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');
