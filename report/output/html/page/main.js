/* Writes the header and the findings, and starts the other views. */
/* global report, byId, element, format, plural, showSources, sourceLink, showTables */
/* global Timeline, Matrix, FlameGraph, rowCount */

/** @param {?[string, string, boolean?][]} facts A title, a value, and whether that is bad news. */
const factList = (facts) => facts.filter(Boolean).map(([title, value, isBad]) => (
  element(isBad ? 'div.bad' : 'div', element('dt', title), element('dd', value))));

function showHeader(analysis) {
  const { command, host, openmp, baseline, exit_status: status, lost_events: lost } = analysis;
  const devices = rowCount('accelerators');
  document.title = `${command} · lo2s`;
  byId('command').textContent = command || 'Trace';
  byId('host').textContent = host;
  byId('facts').append(...factList([
    [report.is_part ? 'Selected time' : 'Duration', format.seconds(analysis.duration)],
    baseline && ['Baseline', format.seconds(baseline.duration)],
    baseline && baseline.speedup && ['Speedup', `${baseline.speedup.toFixed(2)}×`],
    baseline && baseline.other_work
      && ['Other work in the baseline', format.seconds(baseline.other_work), true],
    baseline && analysis.other_work
      && ['Other work in this run', format.seconds(analysis.other_work), true],
    analysis.cpu_time && ['CPU time', format.seconds(analysis.cpu_time)],
    analysis.tracer.is_large && ['Cost of recording', format.share(analysis.tracer.share), true],
    analysis.mpi.ranks > 1 && ['Ranks', format.count(analysis.mpi.ranks)],
    ['Threads', format.count(rowCount('threads'))],
    devices && ['Accelerators', format.count(devices)],
    ['Samples', format.count(analysis.samples)],
    ['Lost events', format.count(lost), lost > 0],
    analysis.recovered && ['Recording', 'interrupted', true],
    status && status !== '0' && status !== 'unknown' && ['Exit status', status, true],
  ]));
  byId('efficiencies').hidden = !openmp.threads;
  byId('efficiencies').append(...factList([
    ['OpenMP efficiency', format.share(openmp.parallel_efficiency)],
    ['Serialization', format.share(openmp.serialization)],
    ['Load balance', format.share(openmp.load_balance)],
    ['Scheduling', format.share(openmp.scheduling)],
  ]));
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
showTables();
new Timeline();
byId('matrix').hidden = !report.matrix.cells.length;
if (!byId('matrix').hidden) new Matrix();
byId('flame').hidden = report.flame.nodes.length < 2 && report.blocked_flame.nodes.length < 2;
if (!byId('flame').hidden) new FlameGraph();
for (const link of document.querySelectorAll('nav a')) {
  link.hidden = byId(link.hash.slice(1)).hidden;
}
