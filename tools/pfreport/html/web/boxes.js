/* The boxes of a flame graph. Each finds its children only when it is wide enough for them to be seen. */

class Box {
  depth = 0;

  /** @param {Profile} profile @param {boolean} isInverted @param {Box | null} parent @param {number} func */
  constructor(profile, isInverted, parent, func) {
    this.profile = profile;
    this.isInverted = isInverted;
    this.parent = parent;
    this.func = func;
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {Weight[]} */
    this.weights = profile.sides.map(() => ({ samples: 0, period: 0 }));
    /** The periods of all sides together, so that what only one side has is seen too. */
    this.size = 0;
    /** @type {number[]} In pairs: a node of the call tree that the box stands for, and the node that has its weight. */
    this.members = [];
    /** @type {Box[] | null} */
    this.knownChildren = null;
  }

  /** @param {Profile} profile @param {boolean} isInverted */
  static root(profile, isInverted) {
    const root = new Box(profile, isInverted, null, -1);
    root.weights = profile.sides.map(side => side.whole);
    root.size = root.weights.reduce((sum, weight) => sum + weight.period, 0);
    root.members = [0, 0];
    return root;
  }

  /** @param {number} node @param {number} source */
  add(node, source) {
    this.members.push(node, source);
    for (let index = 0; index < this.weights.length; index++) {
      const side = this.profile.sides[index], weights = this.isInverted ? side.own : side.totals;
      this.weights[index].samples += weights.samples[source];
      this.weights[index].period += weights.period[source];
      this.size += weights.period[source];
    }
  }

  /** @param {(node: number, source: number) => void} visit */
  visitNextMembers(visit) {
    const { tree: { parent, end }, sides } = this.profile, { members } = this;
    if (!this.isInverted) {
      for (let node = members[0] + 1; node < end[members[0]]; node = end[node]) visit(node, node);
    } else if (!this.parent) {
      for (let node = 1; node < parent.length; node++) if (sides.some(side => side.own.period[node])) visit(node, node);
    } else {
      for (let i = 0; i < members.length; i += 2) if (parent[members[i]]) visit(parent[members[i]], members[i + 1]);
    }
  }

  /** Widest first. */
  children() {
    if (this.knownChildren) return this.knownChildren;
    /** @type {Map<number, Box>} */
    const boxes = new Map();
    this.visitNextMembers((node, source) => {
      const func = this.profile.tree.func[node];
      let box = boxes.get(func);
      if (!box) boxes.set(func, box = new Box(this.profile, this.isInverted, this, func));
      box.add(node, source);
    });
    this.members = [];
    return this.knownChildren = [...boxes.values()].filter(box => box.size).sort((a, b) => b.size - a.size);
  }

  /** The boxes from the root to this one. */
  path() {
    const path = [];
    for (let box = /** @type {Box | null} */ (this); box; box = box.parent) path.push(box);
    return path.reverse();
  }

  /** The box under this root that is reached like one of another, or as near as there is. @param {Box} other */
  counterpart(other) {
    let box = /** @type {Box} */ (this);
    for (const step of other.path().slice(1)) {
      const next = box.children().find(child => child.func === step.func);
      if (!next) break;
      box = next;
    }
    return box;
  }
}

/** @typedef {{box: Box, x: number, width: number, crumbs?: [x: number, width: number]}} PlacedBox */

/**
 * Rows of boxes by depth, with `zoomed` and its ancestors at full width. The children of a box that are too narrow to
 * draw become its crumbs, since a gap would read as its own weight.
 * @param {Box} zoomed @param {number} width @param {number} rowCount No more rows than this are made.
 */
function layOutBoxes(zoomed, width, rowCount) {
  const narrowest = 1, scale = width / zoomed.size;
  /** @type {PlacedBox[][]} */
  const rows = zoomed.path().map(box => [{ box, x: 0, width }]);
  while (rows.length < rowCount) {
    const row = [];
    for (const parent of rows[rows.length - 1]) {
      let { x } = parent;
      for (const box of parent.box.children()) {
        const width = box.size * scale;
        if (width >= narrowest) row.push({ box, x, width });
        else (parent.crumbs ??= [x, 0])[1] += width;
        x += width;
      }
    }
    if (!row.length) break;
    rows.push(row);
  }
  return rows;
}
