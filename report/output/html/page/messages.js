/* Places MPI's messages between the timeline's rows, and describes them. */
/* global report, format, plural, clamp */
/* exported messages, placeMessages, arrowNear, describeMessage, describeShownMessages */

/**
 * @typedef {object} Message
 * @property {number} sent In nanoseconds, like received.
 * @property {number} received
 * @property {any} sender A thread, like receiver.
 * @property {any} receiver
 * @property {number} tag
 * @property {number} bytes
 * @property {number} lot From 0 to 1. Where they are dense, those with the lowest are drawn.
 */

/** @typedef {{message: Message, x0: number, y0: number, x1: number, y1: number}} Arrow */

const PIXELS_PER_ARROW = 1500;
const ARROW_REACH = 3;

/**
 * @param {number[]} packed For each message: the time since the last send, the time until it is
 *   received, the two locations, the tag and the bytes.
 * @returns {Message[]}
 */
function unpackMessages(packed) {
  const threads = new Map(report.timeline.threads.map((thread) => [thread.location, thread]));
  const list = [];
  for (let at = 0, sent = 0; at < packed.length; at += 6) {
    const [gap, length, from, to, tag, bytes] = packed.slice(at, at + 6);
    sent += gap;
    // Multiples of the golden ratio spread evenly, whatever the period of the program.
    const lot = (list.length * 0.6180339887498949) % 1;
    const [sender, receiver] = [threads.get(from), threads.get(to)];
    list.push({ sent, received: sent + length, sender, receiver, tag, bytes, lot });
  }
  return list;
}

const messages = unpackMessages(report.timeline.messages);

/**
 * @param {View} view
 * @param {(time: number) => number} xOf
 * @param {number} top Where the rows begin on the canvas.
 * @returns {{arrows: Arrow[], inView: number}} In view are those with an end on a visible row.
 */
function placeMessages(view, xOf, top) {
  const levels = new Map();
  for (const row of view.rows) {
    if (row.layer === 'mpi' || !levels.has(row.owner)) {
      levels.set(row.owner, top + row.top + row.height / 2 - view.scroll);
    }
  }
  const isVisible = (thread) => levels.get(thread) >= top && levels.get(thread) <= view.height;
  const inView = messages.filter(({ sent, received, sender, receiver }) => (
    Math.max(sent, received) >= view.from && Math.min(sent, received) <= view.to
    && levels.has(sender) && levels.has(receiver) && (isVisible(sender) || isVisible(receiver))));
  const room = view.width * view.height / PIXELS_PER_ARROW;
  const share = 2 ** Math.floor(Math.log2(room / inView.length));
  const arrows = inView.filter((message) => message.lot < share || message === view.message)
    .map((message) => ({
      message,
      x0: xOf(message.sent),
      y0: levels.get(message.sender),
      x1: xOf(message.received),
      y1: levels.get(message.receiver),
    }));
  return { arrows, inView: inView.length };
}

/** @type {(arrows: Arrow[], x: number, y: number) => ?Arrow} */
function arrowNear(arrows, x, y) {
  let nearest = null;
  let least = ARROW_REACH;
  for (const arrow of arrows) {
    const [dx, dy] = [arrow.x1 - arrow.x0, arrow.y1 - arrow.y0];
    const along = ((x - arrow.x0) * dx + (y - arrow.y0) * dy) / (dx * dx + dy * dy || 1);
    const part = clamp(along, 0, 1);
    const distance = Math.hypot(arrow.x0 + part * dx - x, arrow.y0 + part * dy - y);
    if (distance < least) [nearest, least] = [arrow, distance];
  }
  return nearest;
}

/** @type {(message: Message) => string[]} */
const describeMessage = ({ sent, received, sender, receiver, tag, bytes }) => [
  `Message from rank ${sender.rank} to rank ${receiver.rank}`,
  `${format.bytes(bytes)} with tag ${tag}`,
  `sent at ${format.instant(sent, 1e3)} s, received ${format.ns(received - sent)} later`,
];

/** @type {(drawn: number, inView: number) => string} */
function describeShownMessages(drawn, inView) {
  const total = report.analysis.mpi.messages;
  const stride = report.timeline.message_stride;
  const reason = stride > 1 ? `about one in ${format.count(stride)} of those that are events`
    : 'the others are folded, or lack an end in this report';
  return [
    messages.length < total && `The timeline holds ${format.count(messages.length)} of
      ${plural(total, 'message')} (${reason}).`,
    drawn < inView && `It draws ${format.count(drawn)} of the ${format.count(inView)} in view;
      zoom in to see more.`,
  ].filter(Boolean).join(' ');
}
