// A monitored ledger with workers. It prints the monitor's URL, and the process id of each worker.
import { isWorker, run } from '../../../../src/index';
import { monitor } from '../../../../src/monitor';
import { counting, ledger } from '../../../../test/runtime/ledger';

const { name, options } = JSON.parse(process.argv[2]);
if (isWorker) console.log(`worker ${process.pid}`);
const app = await run(ledger(name, counting()), { ...options, handleSignals: true, logger: { warn() {}, error() {} } });
console.log(`url ${await monitor(app, { stuckAfter: '5s' }).listen({ port: 0 })}`);
