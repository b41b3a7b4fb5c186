/* The flame graph: callers above callees, each as wide as its share of the time. */
/* global report, byId, element, format, colourFor, plural, showTip, hideTip, measure */
/* exported FlameGraph */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} kind
 * @property {?Frame} parent
 * @property {Frame[]} children The widest first.
 * @property {number} depth
 * @property {number} self In nanoseconds or events, like total.
 * @property {number} total
 * @property {number} samples With those of its callees.
 * @property {boolean} [matches]
 */

const FRAME_HEIGHT = 20;
const NARROWEST_FRAME = 0.002;
const NARROWEST_LABEL = 0.025;
const MOST_DRAWN_FRAMES = 5000;

/** @returns {Frame[]} Parents come before their children. */
function readFrames({ names, nodes }) {
  const frames = [];
  for (const [above, name, self, total, samples] of nodes) {
    const parent = frames[above] || null;
    const depth = parent ? parent.depth + 1 : 0;
    const frame = { ...names[name], parent, children: [], depth, self, total, samples };
    if (parent) parent.children.push(frame);
    frames.push(frame);
  }
  for (const { children } of frames) children.sort((a, b) => b.total - a.total);
  return frames;
}

class FlameGraph {
  constructor() {
    this.box = byId('flame-view');
    this.query = '';
    /** @type {Map<Frame, HTMLElement>} */
    this.buttons = new Map();
    const choice = byId('flame-measure');
    choice.hidden = report.blocked_flame.nodes.length < 2;
    choice.addEventListener('change', () => this.load());
    this.load();
    byId('flame-search').addEventListener('input', () => this.search());
    byId('flame-reset').addEventListener('click', () => this.zoomTo(this.root));
    this.box.addEventListener('pointerleave', hideTip);
    this.box.addEventListener('focusout', hideTip);
  }

  /** Shows the tree that is chosen. */
  load() {
    const isBlocked = byId('flame-measure').querySelector(':checked').value === 'blocked';
    const tree = isBlocked ? report.blocked_flame : report.flame;
    this.measure = isBlocked ? { isCount: false, format: format.ns } : measure;
    this.frames = readFrames(tree);
    [this.root] = this.frames;
    byId('pruned').hidden = tree.least_time <= 1;
    byId('pruned').textContent = `Call paths of less than
      ${this.measure.format(tree.least_time)} are neither drawn nor searched.`;
    this.zoomTo(this.root);
    this.search();
  }

  /** @param {Frame} frame */
  describe(frame) {
    const part = (some) => `${this.measure.format(some)}, ${format.share(some / this.root.total)}`;
    return [frame.name, `total: ${part(frame.total)}`, `self: ${part(frame.self)}`,
      frame.samples ? plural(frame.samples, 'sample') : ''];
  }

  /** @type {(frame: Frame, left: number, width: number) => void} */
  draw(frame, left, width) {
    const button = element('button.frame', frame.name);
    button.tabIndex = frame === this.top ? 0 : -1;
    button.classList.toggle('above', frame.depth < this.top.depth);
    button.setAttribute('aria-label', this.describe(frame).join(', '));
    button.style.setProperty('--colour', `var(--${colourFor(frame.kind, frame.name)})`);
    button.classList.toggle('narrow', width < NARROWEST_LABEL);
    Object.assign(button.style, {
      left: `${100 * left}%`, width: `${100 * width}%`, top: `${frame.depth * FRAME_HEIGHT}px`,
    });
    button.onclick = () => this.zoomTo(frame).focus();
    button.onkeydown = (event) => this.onKey(event, frame);
    button.onpointermove = (event) => showTip(this.describe(frame), event.clientX, event.clientY);
    button.onfocus = () => {
      const { x, y } = button.getBoundingClientRect();
      if (button.matches(':focus-visible')) showTip(this.describe(frame), x, y + 8);
    };
    this.buttons.set(frame, button);
  }

  /**
   * @param {Frame} top
   * @returns {HTMLElement} Its button.
   */
  zoomTo(top) {
    this.top = top;
    this.buttons.clear();
    for (let frame = top.parent; frame; frame = frame.parent) this.draw(frame, 0, 1);
    const queue = [{ frame: top, left: 0 }];
    for (const { frame, left } of queue) {
      this.draw(frame, left, frame.total / top.total);
      let next = left;
      for (const child of frame.children) {
        if (child.total < NARROWEST_FRAME * top.total || queue.length > MOST_DRAWN_FRAMES) break;
        queue.push({ frame: child, left: next });
        next += child.total / top.total;
      }
    }
    const [floor] = this.box.children;
    floor.style.height = `${(queue.pop().frame.depth + 1) * FRAME_HEIGHT}px`;
    floor.replaceChildren(...this.buttons.values());
    this.highlight();
    return this.buttons.get(top);
  }

  highlight() {
    for (const [frame, button] of this.buttons) {
      button.classList.toggle('match', Boolean(frame.matches));
    }
    this.box.classList.toggle('searching', Boolean(this.query));
  }

  search() {
    this.query = byId('flame-search').value.trim().toLowerCase();
    const counted = new Set();
    let time = 0;
    for (const frame of this.frames.slice(1)) {
      frame.matches = Boolean(this.query) && frame.name.toLowerCase().includes(this.query);
      if (frame.matches && !counted.has(frame.parent)) time += frame.total;
      if (frame.matches || counted.has(frame.parent)) counted.add(frame);
    }
    const unit = this.measure.isCount ? ` (${this.measure.title})` : '';
    const all = this.measure.format(this.root.total) + unit;
    byId('matched').textContent = this.query
      ? `${this.measure.format(time)} of ${all} match (${format.share(time / this.root.total)})`
      : all;
    this.highlight();
  }

  /** @type {(event: KeyboardEvent, frame: Frame) => void} */
  onKey(event, frame) {
    if (event.altKey) return;
    if (event.key === 'Escape') this.zoomTo(this.root).focus();
    const level = [...this.buttons.keys()].filter(({ depth }) => depth === frame.depth);
    const targets = {
      ArrowUp: frame.parent,
      ArrowDown: frame.children.find((child) => this.buttons.has(child)),
      ArrowLeft: level[level.indexOf(frame) - 1],
      ArrowRight: level[level.indexOf(frame) + 1],
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    const button = this.buttons.get(targets[event.key]);
    if (!button) return;
    this.buttons.get(frame).tabIndex = -1;
    button.tabIndex = 0;
    button.focus();
  }
}
