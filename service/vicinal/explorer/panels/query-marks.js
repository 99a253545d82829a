// Where a query and its neighbors are marked on the map.

// Neighbors farther apart than this share of the layout's width lie in different groups.
const SAME_GROUP = 0.06;

export function marksOf(scene, query, row, trace) {
  const neighbors = trace?.nearest;
  if (row) return { subject: row.index, neighbors };
  if (scene.isLayout) return trace ? { query: amongNeighbors(scene, trace), neighbors } : {};
  const point = query && scene.pointOf(query);
  return point?.every(Number.isFinite) ? { query: point, neighbors } : {};
}

/** A layout has a place only for rows. A query goes amid its nearest that lie together. */
function amongNeighbors({ cells, box }, { rows }) {
  const ranked = rows.toSorted((a, b) => a.rank - b.rank);
  const sites = ranked.map(({ index }) => cells[index].site);
  const isNear = ([x, y]) =>
    Math.hypot(x - sites[0][0], y - sites[0][1]) < SAME_GROUP * (box[2] - box[0]);
  const near = sites.filter(isNear);
  const total = near.reduce((sum, _, at) => sum + 1 / (at + 1), 0);
  return [0, 1].map(
    (axis) => near.reduce((sum, site, at) => sum + site[axis] / (at + 1), 0) / total,
  );
}
