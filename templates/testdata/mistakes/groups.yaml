nodes:
  build: {run: make, artifacts: dist}
  late: {run: "true", outputs: {n: number}}
  empty: {nodes: {}}
  both: {run: make, nodes: {a: {run: x}}}
  group:
    needs: build
    inputs: {x: {}}
    secrets: KEY
    matrix: {go: ["1.24"]}
    lock: db-${{ matrix.go }}
    nodes:
      a: {run: x, needs: build, env: {N: "${{ nodes.late.outputs.n }}", G: "${{ matrix.og }}"}}
      b: {run: x, consumes: [late, build/inner]}
  user: {needs: group, run: x, consumes: [group, group/c]}
  scalar: {run: x, matrix: [1, 2]}
  flat: {run: x, matrix: {go: 1.24}}
  twice: {run: x, matrix: {n: [1]}, for_each: [1]}
  none: {run: x, matrix: {n: [1], exclude: [{n: 1}]}}
  stray: {run: x, matrix: {n: [1], exclude: [{m: 1}]}}
  clash: {run: x, matrix: {a-b: [1], a_b: [2]}}
  paths: {run: x, dir: ../up, sources: [/etc, "a["]}
  nothing: {run: x, sources: ["!docs"]}
  folder:
    sources: api
    nodes:
      own: {run: x, sources: web}
      land: {merge: main}
