/* Sortable tables, each made from a description. */
/* global report, byId, element, format, plural, sourceLink, measure */
/* exported showTables */

/**
 * A title, the row's key or a function of the row, and a key of `format`, or "place", or "bar".
 * @typedef {[string, string|((row: any) => any), string]} Column
 */

/**
 * @typedef {object} Description
 * @property {string} id
 * @property {string} title
 * @property {(analysis: any) => ?any[]} rows A table without rows is left out.
 * @property {Column[]} columns A column without any value is left out.
 */

const FIRST_ROWS = 12;
const MORE_ROWS = 200;

/** @type {(title: string, prefix: string) => Column} */
const amount = (title, prefix) => [title, prefix + measure.key, measure.type];
/** @type {(prefix: string) => Column} */
const shareOf = (prefix) => ['Share', (row) => row[prefix + measure.key] / measure.whole, 'bar'];
const byMeasure = measure.key === 'count' ? `: ${measure.title}` : '';
const growthOf = (key) => (row) => (row[key] || 0) - (row[`baseline_${key}`] || 0);
/** @type {Column} */
const SOURCE = ['Source', (row) => (row.file ? `${row.file}:${row.line}` : null), 'place'];

/** @type {(list: string, noun: string, remark: string) => Description} */
const counterTable = (list, noun, remark) => ({
  id: `counters-${list}`,
  title: `Counters by ${noun.toLowerCase()}${remark}`,
  rows: ({ counters }) => counters[list],
  columns: [[noun, 'name', 'text'], ...report.analysis.counters.columns.map(
    ({ name, unit, kind }) => /** @type {Column} */ ([name, (row) => row.values[name],
      (kind === 'share' && 'share') || (unit === 'ns' ? 'ns' : 'number')]))],
});

/** @type {Column[]} */
const TIMES = [['Time', 'time', 'seconds'], ['Count', 'count', 'count'],
  ['Mean', 'mean', 'seconds'], ['Longest', 'longest', 'seconds']];
/** @type {Column[]} */
const VOLUMES = [...TIMES, ['Bytes', 'bytes', 'bytes'], ['Per second', 'bandwidth', 'bytes']];
/** @type {Column[]} */
const SAMPLES = [['Time', 'time', 'seconds'], ['Samples', 'samples', 'count']];
/** @type {Column} */
const CALLER = ['In', (row) => row.function || null, 'text'];

/** @type {(id: string, list: string, title: string, noun: string, of: Column[]) => Description} */
const deviceTable = (id, list, title, noun, figures) => ({
  id,
  title,
  rows: ({ accelerators }) => accelerators[list],
  columns: [[noun, 'name', 'text'], ...figures],
});
/** A device that is only sampled has no such figure. */
const measured = (key) => (row) => (row.share === null ? null : row[key]);

/** @type {Description[]} */
const TABLES = [{
  id: 'baseline-functions',
  title: `Functions against the baseline${byMeasure}`,
  rows: ({ baseline }) => baseline && baseline.functions,
  columns: [['Function', 'name', 'text'], amount('Self', 'self_'),
    amount('Baseline self', 'baseline_self_'),
    ['Change', growthOf(`self_${measure.key}`), measure.key === 'time' ? 'change' : 'count'],
    amount('Total', 'total_'), amount('Baseline total', 'baseline_total_')],
}, {
  id: 'baseline-regions',
  title: 'Regions against the baseline',
  rows: ({ baseline }) => baseline && baseline.regions,
  columns: [['Region', 'name', 'text'], ['Time', 'time', 'seconds'],
    ['Baseline time', 'baseline_time', 'seconds'], ['Change', growthOf('time'), 'change'],
    ['Load balance', 'load_balance', 'share'],
    ['Baseline balance', 'baseline_load_balance', 'share']],
}, {
  id: 'ranks',
  title: 'Ranks',
  rows: ({ ranks }) => ranks,
  columns: [['Rank', 'rank', 'count'], ['Host', 'host', 'text'], ['Load', 'load', 'seconds'],
    ['Work', 'work', 'seconds'], ['In MPI', 'communication', 'seconds'],
    ['Blocked', 'blocked', 'seconds'], ['Preempted', 'preempted', 'seconds'],
    ['Lifetime', 'time', 'seconds'], ['Threads', 'threads', 'count']],
},
deviceTable('accelerators', 'devices', 'Accelerators', 'Device', [['Host', 'host', 'text'],
  ['Busy', 'share', 'bar'], ['Kernels', measured('kernel_time'), 'seconds'],
  ['Transfers', measured('transfer_time'), 'seconds'], ['Gaps', measured('gap_time'), 'seconds'],
  ['Longest gap', measured('longest_gap'), 'seconds'], ['Streams', 'streams', 'count'],
  ['Samples', (row) => row.samples || null, 'count']]),
deviceTable('kernels', 'kernels', 'Kernels', 'Kernel', TIMES),
deviceTable('kernel-lines', 'kernel_lines', 'Kernels by launching line', 'Kernel',
  [SOURCE, CALLER, ...TIMES]),
deviceTable('transfers', 'transfers', 'Transfers', 'Direction', VOLUMES),
deviceTable('transfer-lines', 'transfer_lines', 'Transfers by line', 'Direction',
  [SOURCE, CALLER, ...VOLUMES]),
deviceTable('gaps', 'gaps', 'Idle gaps of devices', 'Ended by', [SOURCE, CALLER, ...TIMES]),
deviceTable('runtime-calls', 'calls', 'Runtime calls', 'Call', [SOURCE, CALLER, ...TIMES]),
deviceTable('device-functions', 'functions', 'Functions on devices', 'Function', SAMPLES),
deviceTable('device-lines', 'lines', 'Lines on devices', 'Function', [SOURCE, ...SAMPLES]),
{
  id: 'functions',
  title: `Functions${byMeasure}`,
  rows: ({ functions }) => functions,
  columns: [['Function', 'name', 'text'], SOURCE, shareOf('self_'), amount('Self', 'self_'),
    amount('Total', 'total_'), amount('Spinning', 'wait_'), ['Samples', 'self_samples', 'count']],
}, {
  id: 'lines',
  title: 'Lines',
  rows: ({ lines }) => lines,
  columns: [SOURCE, ['Function', 'function', 'text'], shareOf(''), amount(measure.title, ''),
    ['Samples', 'samples', 'count']],
}, {
  id: 'instructions',
  title: 'Instructions',
  rows: ({ instructions }) => instructions,
  columns: [['Instruction', 'instruction', 'text'], SOURCE, ['Function', 'function', 'text'],
    shareOf(''), amount(measure.title, ''), ['Samples', 'samples', 'count']],
}, {
  id: 'user-regions',
  title: 'User regions',
  rows: ({ user_regions }) => user_regions,
  columns: [['Region', 'name', 'text'], ['Time', 'time', 'seconds'],
    ['Self', 'self_time', 'seconds'], ['Running', 'running', 'seconds'],
    ['Longest', 'longest', 'seconds'], ['Instances', 'instances', 'count'],
    ['Threads', 'threads', 'count']],
}, {
  id: 'threads',
  title: 'Threads',
  rows: ({ threads }) => threads,
  columns: [['Thread', 'name', 'text'], ['Rank', 'rank', 'count'], ['Lifetime', 'time', 'seconds'],
    ['Running', 'running', 'seconds'], ['Blocked', 'blocked', 'seconds'],
    ['Preempted', 'preempted', 'seconds'], ['Migrations', 'migrations', 'count'],
    ['Samples', 'samples', 'count']],
}, {
  id: 'cpus',
  title: 'CPUs',
  rows: ({ cpu_use }) => cpu_use,
  columns: [['CPU', 'cpu', 'count'], ['Host', 'host', 'text'],
    ['Share', ({ busy, time }) => busy / (time || 1), 'bar'], ['Busy', 'busy', 'seconds'],
    ['Idle', 'idle', 'seconds'], ['Turns', 'turns', 'count'], ['Samples', 'samples', 'count']],
}, {
  id: 'cpu-processes',
  title: 'Processes on the CPUs',
  rows: ({ cpu_processes }) => cpu_processes,
  columns: [['Process', 'name', 'text'], ['Time', 'time', 'seconds'], ['Turns', 'turns', 'count'],
    ['Samples', 'samples', 'count']],
}, {
  id: 'regions',
  title: 'OpenMP regions',
  rows: ({ openmp }) => openmp.regions,
  columns: [['Region', 'name', 'text'], SOURCE, ['Load balance', 'load_balance', 'bar'],
    ['Time', 'time', 'seconds'], ['Instances', 'instances', 'count'],
    ['Threads', 'threads', 'count'], ['Barrier wait', 'barrier_wait', 'seconds'],
    ['Lock wait', 'lock_wait', 'seconds']],
}, {
  id: 'waits',
  title: 'Code that other threads waited for',
  rows: ({ openmp }) => openmp.waits,
  columns: [SOURCE, ['Function', 'function', 'text'], ['Waiting at', 'kind', 'text'],
    ['Time', 'time', 'seconds']],
}, {
  id: 'files',
  title: 'Files',
  rows: ({ files }) => files,
  columns: [['Path', 'path', 'text'], ['Time', 'time', 'seconds'], ['Read', 'bytes_read', 'bytes'],
    ['Written', 'bytes_written', 'bytes'], ['Reads', 'reads', 'count'],
    ['Writes', 'writes', 'count'],
    ['Mean request', ({ bytes_read, bytes_written, reads, writes }) => (
      reads + writes ? (bytes_read + bytes_written) / (reads + writes) : null), 'bytes'],
    ['Opens', 'opens', 'count'], ['Failures', 'failures', 'count'],
    ['Slowest', 'max_latency', 'seconds']],
}, {
  id: 'syscalls',
  title: 'System calls',
  rows: ({ syscalls }) => syscalls,
  columns: [['Call', 'name', 'text'], ['Time', 'time', 'seconds'],
    ['Mean', ({ time, calls }) => time / calls, 'seconds'], ['Longest', 'longest', 'seconds'],
    ['Calls', 'calls', 'count'], ['Failures', 'failures', 'count']],
}, {
  id: 'block-devices',
  title: 'Block devices, for the whole node',
  rows: ({ block_devices }) => block_devices,
  columns: [['Device', 'path', 'text'], ['Busy', 'busy_time', 'seconds'],
    ['Read', 'bytes_read', 'bytes'], ['Written', 'bytes_written', 'bytes'],
    ['Per busy second', 'bandwidth', 'bytes'], ['Reads', 'reads', 'count'],
    ['Writes', 'writes', 'count'], ['Flushes', 'flushes', 'count'],
    ['Failures', 'failures', 'count'], ['Mean latency', 'mean_latency', 'seconds'],
    ['Slowest', 'max_latency', 'seconds']],
},
counterTable('threads', 'Thread', ''),
counterTable('regions', 'Region', ': an estimate from the time in each'),
counterTable('functions', 'Function', ': an estimate from the samples'),
{
  id: 'energy',
  title: 'Energy, of all that ran on the machine',
  rows: ({ energy: { domains, joules, mean_watts } }) => (joules === null ? domains
    : [{ name: 'packages and DRAM together', joules, mean_watts }, ...domains]),
  columns: [['Domain', 'name', 'text'], ['Of', 'scope', 'text'], ['Joules', 'joules', 'number'],
    ['Mean watts', 'mean_watts', 'number'], ['Peak watts', 'peak_watts', 'number']],
}, {
  id: 'metrics',
  title: 'Metrics',
  rows: ({ metrics }) => metrics,
  columns: [['Metric', 'name', 'text'], ['Of', (row) => row.scope || row.location, 'text'],
    ['Unit', 'unit', 'text'], ['Least', 'min', 'number'], ['Mean', 'mean', 'number'],
    ['Most', 'max', 'number'], ['Total', 'total', 'number'], ['Values', 'count', 'count']],
}];

const collator = new Intl.Collator('en', { numeric: true });
const isMissing = (value) => value === null || value === undefined;

class SortableTable {
  /** @type {(description: Description, rows: any[]) => SortableTable} */
  constructor({ id, title, columns }, rows) {
    this.rows = [...rows];
    this.limit = FIRST_ROWS;
    this.columns = columns.map(([heading, key, type]) => ({
      heading,
      type,
      isText: type === 'text' || type === 'place',
      valueIn: typeof key === 'function' ? key : (row) => row[key],
    })).filter(({ valueIn }) => !rows.every((row) => isMissing(valueIn(row))));
    this.head = element('tr', ...this.columns.map((column) => this.header(column)));
    this.body = element('tbody');
    this.more = element('button');
    this.more.addEventListener('click', () => {
      this.limit = this.limit < rows.length ? this.limit + MORE_ROWS : FIRST_ROWS;
      this.fill();
    });
    const table = element('table', element('thead', this.head), this.body);
    table.setAttribute('aria-label', title);
    const omitted = report.omitted_rows[id];
    this.card = element('div.card', element('h3', title), element('div.scroller', table), this.more,
      omitted ? element('p.muted', `The page leaves out the last ${plural(omitted, 'row')};
        --format json gives all.`) : '');
    this.card.id = `table-${id}`;
    this.fill();
  }

  header(column) {
    const cell = element(column.isText ? 'th' : 'th.number', element('button', column.heading));
    cell.scope = 'col';
    cell.addEventListener('click', () => {
      const order = cell.getAttribute('aria-sort');
      const ascends = order ? order === 'descending' : column.isText;
      for (const other of this.head.children) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', ascends ? 'ascending' : 'descending');
      this.sort(column, ascends ? 1 : -1);
    });
    return cell;
  }

  sort({ valueIn, isText }, direction) {
    this.rows.sort((first, second) => {
      const [a, b] = [valueIn(first), valueIn(second)];
      if (isMissing(a) || isMissing(b)) return isMissing(a) - isMissing(b);
      return direction * (isText ? collator.compare(a, b) : a - b);
    });
    this.fill();
  }

  static cell({ valueIn, type, isText }, row) {
    const value = valueIn(row);
    if (isMissing(value)) return element('td');
    if (type === 'place') return element('td', sourceLink(row.file, row.line));
    if (isText) return element('td.text', value);
    if (type !== 'bar') return element(`td.number${value ? '' : '.muted'}`, format[type](value));
    const cell = element('td.number.bar', format.share(value));
    cell.style.setProperty('--share', value);
    return cell;
  }

  fill() {
    this.body.replaceChildren(...this.rows.slice(0, this.limit).map(
      (row) => element('tr', ...this.columns.map((column) => SortableTable.cell(column, row)))));
    const rest = this.rows.length - this.limit;
    this.more.hidden = this.rows.length <= FIRST_ROWS;
    this.more.textContent = rest > 0 ? `Show more (${format.count(rest)} left)` : 'Show fewer';
  }
}

function showTables() {
  for (const description of TABLES) {
    const rows = description.rows(report.analysis);
    if (rows && rows.length) byId('tables').append(new SortableTable(description, rows).card);
  }
}
