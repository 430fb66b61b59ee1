/** A workflow in which each line that gets edited ends in a label, so that a test can tell where an edit has landed. */
const TEMPLATE = `# Notes of robin: @robin
# Nobody touches this line,   with its odd spacing.
# Notes of noor: @noor
workspace: none
x-defaults: &defaults {retry: {max: 1}}   # shared
nodes:
  start: {run: echo start}
  $a:
    <<: *defaults
    needs: start
    # It took 8 in March.
    timeout: '5m'   # @a-timeout
    run: echo is-a # @a-run
    if: 1 < 2 # @a-git
  $b:
    needs: [ $a ]
    if: 1 < 2 # @b-git
    timeout: 5m # @b-timeout
    run: echo is-b # @b-run
  route:
    needs: $b
    transitions:
      - when: 1 > 2 # @c-when
        to: $c
      - when: 1 > 2 # @d-when
        to: $d
      - when: 1 > 2 # @e-when
        to: $e
  $c:
    run: echo is-c # @c-run
  $d:
    run: echo is-d # @d-run
  $e:
    run: echo is-e # @e-run
`;

/** What people type is a number of four digits that is added on. It is valid in a script, a condition and a comment. */
const MARK = / \+ \d{4}/g;
const ADDED_NODE = / {2}wait\w*:(\n {4}needs: start\n {4}wait: .*| \{needs: start, wait: .*)\n/g;

/** Says what the file should hold after some edits. Its nodes are a to e, whatever they are now called. */
export class TracedWorkflow {
  readonly names = new Map([..."abcde"].map((node) => [node, `node_${node}`]));
  readonly deleted = new Set<string>();
  readonly timeouts = new Map<string, string>();
  added = 0;

  /** The file without its marks and its added nodes. */
  get text() {
    let text = TEMPLATE;
    for (const node of this.deleted) {
      text = text.replace(new RegExp(`.*@${node}-when\n.*\n`), "").replace(new RegExp(`.*\n.*@${node}-run\n`), "");
    }
    for (const [node, timeout] of this.timeouts) text = text.replace(new RegExp(`5m(?=.*@${node}-timeout)`), timeout);
    return text.replace(/\$(\w)/g, (_, node) => this.names.get(node) ?? "");
  }
}

export const withoutAdditions = (text: string) => text.replace(MARK, "").replace(ADDED_NODE, "");

export const countAddedNodes = (text: string) => text.match(ADDED_NODE)?.length ?? 0;

/** The label of each line that has a mark, once for each time that the mark is on it. */
export const placesOf = (mark: string, text: string) =>
  text.split("\n").flatMap((line) => Array(line.split(mark).length - 1).fill(/@([\w-]+)/.exec(line)?.[1]));
