export type { Health } from './health';
export { type ListenOptions, monitor, type Monitor, type MonitorOptions } from './monitor';
export { openTelemetry, type OpenTelemetryOptions } from './open-telemetry';
