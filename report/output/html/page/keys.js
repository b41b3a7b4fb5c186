/* The timeline under the keyboard. */
/* global byId, clamp, showTip, hideTip, AXIS_HEIGHT */
/* global firstEndingAfter, describeSpan, threadTitle, messages, describeMessage */
/* exported TimelineKeys */

const startOf = (/** @type {Span} */ { track, index }) => track.start[index];
const endOf = (/** @type {Span} */ { track, index }) => track.end[index];

class TimelineKeys {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.view = timeline.view;
    timeline.box.addEventListener('keydown', (event) => this.onKey(event));
  }

  /** @param {number} direction 1 or -1 */
  stepRow(direction) {
    const { view, timeline } = this;
    const rows = view.rows.filter((row) => row.tracks.length);
    const row = rows[clamp(rows.indexOf(view.row) + direction, 0, rows.length - 1)];
    if (!row) return;
    const moment = timeline.momentInView();
    const span = row.tracks.map((track) => ({ track, index: firstEndingAfter(track, moment) }))
      .find((each) => moment !== null && startOf(each) <= moment);
    timeline.choose(row, span || null, moment);
    const lowest = row.top + row.height + AXIS_HEIGHT - view.height;
    timeline.box.scrollTop = clamp(timeline.box.scrollTop, lowest, row.top - AXIS_HEIGHT);
    byId('spoken').textContent = `${threadTitle(row.owner)}, ${row.title || 'inner regions'}`;
    hideTip();
    timeline.paint();
    if (span) this.tell(describeSpan(row, span.track, span.index));
  }

  /** @type {(track: Track, direction: number) => Span} Its index may lie outside the track. */
  nextIn(track, direction) {
    const { span, from, to } = this.view;
    if (span && span.track === track) return { track, index: span.index + direction };
    const moment = span ? startOf(span) : this.timeline.momentInView();
    const edge = direction > 0 ? from : to;
    let index = firstEndingAfter(track, (moment === null ? edge : moment) + 1);
    // Of the chosen interval's neighbours, one that has begun before it counts as earlier.
    if (span && track.start[index] < moment) index++;
    if (direction < 0 && (span || !(track.start[index] < to && moment === null))) index--;
    return { track, index };
  }

  /** @param {number} direction 1 or -1 */
  stepSpan(direction) {
    const { view } = this;
    if (!view.row) this.stepRow(1);
    if (!view.row) return;
    const [span] = view.row.tracks.map((track) => this.nextIn(track, direction))
      .filter((next) => startOf(next) !== undefined)
      .sort((a, b) => direction * (startOf(a) - startOf(b)));
    if (!span) return;
    this.timeline.choose(view.row, span, this.reveal(startOf(span), endOf(span)));
    this.tell(describeSpan(view.row, span.track, span.index));
  }

  /** @param {number} direction 1 or -1 */
  stepMessage(direction) {
    const { view } = this;
    if (!view.row) this.stepRow(1);
    if (!view.row || !view.hasMessages) return;
    const { owner } = view.row;
    const own = messages.filter(({ sender, receiver }) => sender === owner || receiver === owner);
    if (direction < 0) own.reverse();
    const moment = this.timeline.momentInView();
    const [from, to] = moment === null ? [view.from, view.to] : [moment, moment];
    const message = view.message ? own[own.indexOf(view.message) + 1]
      : own.find(({ sent, received }) => (direction > 0 ? received >= from : sent <= to));
    if (!message) return;
    this.timeline.choose(view.row, null, this.reveal(message.sent, message.received), message);
    this.tell(describeMessage(message));
  }

  /**
   * Brings a stretch of time into view.
   * @type {(start: number, end: number) => number} The middle of its visible part.
   */
  reveal(start, end) {
    const { view } = this;
    const length = view.to - view.from;
    if (start >= view.to || end <= view.from) this.timeline.show(start - length / 2, length);
    return (Math.max(start, view.from) + Math.min(end, view.to)) / 2;
  }

  /** @param {string[]} lines About what has been chosen. */
  tell(lines) {
    const { view, timeline } = this;
    timeline.pointedAt = null;
    timeline.paint();
    const { left, top } = timeline.canvas.getBoundingClientRect();
    const y = AXIS_HEIGHT + view.row.top - view.scroll + 4;
    showTip(lines, left + timeline.xOf(view.moment), top + y);
    byId('spoken').textContent = lines.filter(Boolean).join(', ');
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const { timeline } = this;
    const action = {
      '+': () => timeline.zoom(0.5),
      '=': () => timeline.zoom(0.5),
      '-': () => timeline.zoom(2),
      0: () => timeline.show(0, Infinity),
      ArrowLeft: () => timeline.pan(-0.2),
      ArrowRight: () => timeline.pan(0.2),
      ArrowUp: () => this.stepRow(-1),
      ArrowDown: () => this.stepRow(1),
      n: () => this.stepSpan(1),
      p: () => this.stepSpan(-1),
      m: () => this.stepMessage(1),
      M: () => this.stepMessage(-1),
      Enter: () => timeline.zoomTo(this.view.span),
      Escape: hideTip,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
