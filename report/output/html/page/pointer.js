/* The timeline under a mouse, a pen or fingers. */
/* global clamp, showTip, hideTip, hideTipOnLeave, AXIS_HEIGHT, GUTTER */
/* global describeSpan, threadTitle, markNear, arrowNear, describeMessage */
/* exported TimelinePointer */

/** In pixels: how far from a mark it may point, and how far a tap may slip. */
const MOUSE_REACH = 2;
const FINGER_REACH = 12;

const reachOf = ({ pointerType }) => (pointerType === 'touch' ? FINGER_REACH : MOUSE_REACH);

class TimelinePointer {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    const { canvas } = timeline;
    this.timeline = timeline;
    /** @type {Map<number, number>} The x of each pointer that is down. */
    this.down = new Map();
    this.isDragging = false;
    canvas.addEventListener('pointerdown', (event) => this.onDown(event));
    canvas.addEventListener('pointermove', (event) => this.onMove(event));
    canvas.addEventListener('pointerup', (event) => this.onUp(event));
    canvas.addEventListener('pointercancel', ({ pointerId }) => this.down.delete(pointerId));
    canvas.addEventListener('pointerleave', () => this.pointAt(null));
    canvas.addEventListener('dblclick', () => timeline.zoomTo(timeline.view.span));
    canvas.addEventListener('wheel', (event) => this.onWheel(event), { passive: false });
    hideTipOnLeave(canvas);
  }

  /** @type {(event: MouseEvent) => {x: number, y: number}} On the canvas. */
  position({ clientX, clientY }) {
    const { left, top } = this.timeline.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  /** @param {?number} x */
  pointAt(x) {
    this.timeline.pointedAt = x;
    this.timeline.placeCursor();
  }

  /** @type {(event: PointerEvent) => {row: ?Row, span: ?Span, arrow: ?Arrow, x: number}} */
  locate(event) {
    const { view, drawn } = this.timeline;
    const { x, y } = this.position(event);
    const level = y + view.scroll - AXIS_HEIGHT;
    const isOnRows = y > AXIS_HEIGHT;
    const row = view.rows.find(({ top, height, tracks }) => (
      isOnRows && tracks.length && level >= top && level < top + height));
    if (!isOnRows || x < GUTTER) return { row, x };
    const mark = markNear(drawn.marks.get(row) || [], Math.floor(x - GUTTER), reachOf(event));
    return { row, span: mark && mark.span, arrow: arrowNear(drawn.arrows, x, y), x };
  }

  /** @param {PointerEvent} event */
  describe(event) {
    const { row, span, arrow } = this.locate(event);
    const tell = (lines) => showTip(lines, event.clientX, event.clientY);
    if (arrow) tell(describeMessage(arrow.message));
    else if (span) tell(describeSpan(row, span.track, span.index));
    else if (row && row.series) tell([row.title, threadTitle(row.owner)]);
    else hideTip();
  }

  /** @param {PointerEvent} event */
  onDown(event) {
    if (event.button) return;
    this.down.set(event.pointerId, this.position(event).x);
    this.isDragging = this.down.size > 1;
    this.timeline.canvas.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  onMove(event) {
    const { timeline, down } = this;
    const { x } = this.position(event);
    if (!down.has(event.pointerId)) {
      this.pointAt(x);
      this.describe(event);
      return;
    }
    const before = down.get(event.pointerId);
    if (!this.isDragging && Math.abs(x - before) <= reachOf(event)) return;
    this.isDragging = true;
    timeline.pointedAt = null;
    down.set(event.pointerId, x);
    // The time under each finger stays there.
    const [, other] = [...down].find(([id]) => id !== event.pointerId) || [];
    const spread = (at) => Math.max(Math.abs(at - other), FINGER_REACH);
    if (other === undefined) timeline.pan((before - x) / (timeline.view.width - GUTTER));
    else timeline.zoom(spread(before) / spread(x), timeline.timeAt(other));
  }

  /** A click or a tap chooses an interval, from which the keys go on. */
  onUp(event) {
    if (!this.down.delete(event.pointerId) || this.isDragging) return;
    const { timeline } = this;
    const { row, span, x } = this.locate(event);
    const time = timeline.timeAt(x);
    const moment = span
      ? clamp(time, span.track.start[span.index], span.track.end[span.index]) : time;
    timeline.choose(row || null, span || null, x < GUTTER ? timeline.view.moment : moment);
    timeline.paint();
    this.describe(event);
  }

  /** @param {WheelEvent} event */
  onWheel(event) {
    const { timeline } = this;
    const pixels = event.deltaMode ? 30 : 1;
    if (event.ctrlKey || event.metaKey) {
      timeline.zoom(2 ** clamp(event.deltaY * pixels / 120, -1, 1),
        timeline.timeAt(this.position(event).x));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      timeline.pan(event.deltaX * pixels / timeline.view.width);
    } else {
      return;
    }
    event.preventDefault();
  }
}
