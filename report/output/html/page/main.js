/* Writes the header and the findings, and starts the other views. */
/* global report, byId, element, format, plural, showSources, sourceLink, showTables */
/* global Timeline, Matrix, FlameGraph, rowCount, tableAnchor */
/* global TimelinePointer, TimelineKeys, groups, colourFor */

/**
 * @param {?[string, string|Node, string, boolean?][]} facts A title, a value, what it means, and
 *   whether it is bad news.
 */
const factList = (facts) => facts.filter(Boolean).map(([title, value, meaning, isBad]) => (
  element(isBad ? 'div.bad' : 'div', element('dt', title), element('dd', value),
    element('dd.meaning', meaning))));

/** @param {number} speedup Links to the table that explains it best. */
function speedupLink(speedup) {
  const id = ['baseline.regions', 'baseline.own_functions', 'baseline.functions'].find(rowCount);
  const link = element(id ? 'a' : 'span', `${speedup.toFixed(2)}×`);
  if (id) link.href = `#${tableAnchor(id)}`;
  return link;
}

function showFacts(analysis) {
  const { baseline, tracer, exit_status: status, lost_events: lost } = analysis;
  const devices = rowCount('accelerators');
  const hasFailed = status && status !== '0' && status !== 'unknown';
  byId('facts').append(...factList([
    [report.is_part ? 'Selected time' : 'Duration', format.seconds(analysis.duration),
      'wall-clock time'],
    baseline && ['Baseline', format.seconds(baseline.duration), 'that of the other run'],
    baseline && baseline.speedup && ['Speedup', speedupLink(baseline.speedup),
      baseline.speedup >= 1 ? 'faster than the baseline' : 'slower than the baseline'],
    baseline && baseline.other_work && ['Other work in the baseline',
      format.seconds(baseline.other_work), 'raises the speedup', true],
    baseline && analysis.other_work && ['Other work in this run',
      format.seconds(analysis.other_work), 'lowers the speedup', true],
    analysis.cpu_time && ['CPU time', format.seconds(analysis.cpu_time), 'of all threads'],
    tracer.is_large && ['Cost of recording', format.share(tracer.share),
      'of the threads’ time', true],
    analysis.mpi.ranks > 1 && ['Ranks', format.count(analysis.mpi.ranks), 'that called MPI'],
    ['Threads', format.count(rowCount('threads')), 'over the whole time'],
    devices && ['Accelerators', format.count(devices), 'that were used'],
    ['Samples', format.count(analysis.samples), 'of running code'],
    ['Lost events', format.count(lost), lost ? 'figures may be too low' : 'none is missing',
      lost > 0],
    analysis.recovered && ['Recording', 'interrupted', 'the end is missing', true],
    hasFailed && ['Exit status', status, 'the program failed', true],
  ]));
}

function showEfficiencies({ openmp, mpi }) {
  const share = (title, value, meaning) => [title, format.share(value), meaning];
  byId('efficiencies').append(...factList([
    ...openmp.threads ? [
      share('OpenMP efficiency', openmp.parallel_efficiency, 'of thread time is useful'),
      share('Serialization efficiency', openmp.serialization, '100% if no code is serial'),
      share('Load balance', openmp.load_balance, '100% if work is even'),
      share('Scheduling efficiency', openmp.scheduling, '100% if no wait is shared'),
    ] : [],
    mpi.ranks > 1 && share('MPI efficiency', mpi.parallel_efficiency, 'of time is outside MPI'),
  ]));
  byId('efficiencies').hidden = !byId('efficiencies').children.length;
}

function showHeader(analysis) {
  const { command, host, lost_events: lost } = analysis;
  document.title = `${command} · lo2s`;
  byId('command').textContent = command || 'Trace';
  byId('host').textContent = host;
  showFacts(analysis);
  showEfficiencies(analysis);
  byId('notes').hidden = !analysis.notes.length;
  byId('notes').querySelector('summary').textContent = `${plural(analysis.notes.length, 'note')}
    from the recording`;
  byId('notes').open = lost > 0;
  byId('notes').append(element('ul', ...analysis.notes.map((note) => element('li', note))));
}

function showFindings({ findings }) {
  byId('no-findings').hidden = findings.length > 0;
  byId('finding-list').append(...findings.map((finding) => element('li.card',
    element('div.cost', element('strong', format.seconds(finding.cost)),
      `${format.share(finding.share)} of the run`),
    element('div',
      element('h3', finding.title, ' ', finding.file && sourceLink(finding.file, finding.line),
        element('span.muted', finding.function && ` in ${finding.function}`)),
      element('p', finding.evidence), element('p.muted', finding.advice)))));
}

showSources();
showHeader(report.analysis);
showFindings(report.analysis);
const timeline = new Timeline();
new TimelinePointer(timeline);
new TimelineKeys(timeline);
byId('matrix').hidden = !report.matrix.cells.length;
if (!byId('matrix').hidden) new Matrix();
byId('flame').hidden = report.flame.nodes.length < 2 && report.blocked_flame.nodes.length < 2;
if (!byId('flame').hidden) new FlameGraph();
for (const link of document.querySelectorAll('nav a')) {
  link.hidden = byId(link.hash.slice(1)).hidden;
}
showTables();

// For the tests: Firefox's driver sees the window's properties, but not the scripts' constants.
window.pageState = () => ({ report, timeline, groups, colourFor });
