import { IconGitCompare } from "@tabler/icons-react";
import { Empty } from "../ui/Empty";
import { Folded } from "../ui/Folded";
import { ChoiceFilter } from "../ui/filters";
import { plural } from "../ui/format";
import { Hash } from "../ui/Hash";
import { Loaded } from "../ui/Loaded";
import { Filters, Section } from "../ui/Page";
import { Card } from "../ui/Table";
import { Ago } from "../ui/time";
import { useUrlState } from "../ui/useUrlState";
import classes from "./Environments.module.css";
import { environmentBefore } from "./order";
import type { DiffSide, Environment } from "./types";
import { useDiff } from "./useDiff";
import { describeDistance } from "./words";

/** The commits that lie between an environment and another that the person chooses. */
export function Commits({ environment, all }: { environment: Environment; all: Environment[] }) {
  const [url] = useUrlState();
  const usual = environmentBefore(environment, all);
  const others = all.filter((other) => other !== environment && other !== usual);
  const other = others.find(({ name }) => name === url.other) ?? usual;
  const diff = useDiff(environment, other);
  const empty = [environment, other].find((side) => side?.current === null);
  return (
    <>
      <Filters>
        <ChoiceFilter
          name="other"
          label="Compare with"
          all={`Against ${usual?.name ?? "the tracked branch"}`}
          options={others.map(({ name }) => ({ value: name, label: `Against ${name}` }))}
        />
      </Filters>
      {empty ? (
        <Empty icon={IconGitCompare} title="Nothing to compare">
          No release has succeeded in {empty.name} yet.
        </Empty>
      ) : (
        <Loaded query={diff}>
          {({ environment: own, other: theirs, same_release }) => (
            <>
              {own.count + theirs.count === 0 && (
                <Empty icon={IconGitCompare} title={describeDistance(own, theirs, same_release)} />
              )}
              <OnlyIn side={theirs} lacking={own} />
              <OnlyIn side={own} lacking={theirs} />
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

const nameOf = ({ name, release }: DiffSide) => (release ? `${name} (${release})` : name);

function OnlyIn({ side, lacking }: { side: DiffSide; lacking: DiffSide }) {
  if (side.count === 0) return null;
  return (
    <Section title={`${nameOf(side)} has ${plural(side.count, "commit")} that ${nameOf(lacking)} lacks`}>
      <CommitList label={`Commits only in ${side.name}`} side={side} />
    </Section>
  );
}

export function CommitList({ label, side: { commits, count } }: { label: string; side: DiffSide }) {
  if (count === 0) return null;
  return (
    <Card>
      <Folded items={commits} noun="commit" first={10}>
        {(shown) => (
          <ul className={classes.commits} aria-label={label}>
            {shown.map(({ commit, subject, author, time }) => (
              <li key={commit}>
                <Hash of={commit} />
                <span className={classes.subject}>{subject}</span>
                <span className="muted">
                  {author}, <Ago time={time} />
                </span>
              </li>
            ))}
            {shown.length === commits.length && count > commits.length && (
              <li className="muted">And {plural(count - commits.length, "older commit")}.</li>
            )}
          </ul>
        )}
      </Folded>
    </Card>
  );
}
