import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { runQuery } from "../api/runQueries";
import type { GoalRound } from "../api/types";
import { runPath } from "../app/paths";
import { CheckList, hasChecks } from "../checks/CheckList";
import { RunDiff } from "../diff/RunDiff";
import { Fact, Facts, ValueList } from "../ui/Facts";
import { Hash } from "../ui/Hash";
import { Loaded } from "../ui/Loaded";
import { StatusIcon } from "../ui/StatusIcon";
import { statusLooks } from "../ui/status";
import { StatusTag } from "../ui/Tag";
import { TextButton } from "../ui/TextButton";
import { Ago, Elapsed } from "../ui/time";
import { describeUsage } from "../usage/words";
import classes from "./Goals.module.css";
import { qaWords, stateLooks } from "./words";

/** One try at a goal, with its evidence. The diff of the one under review is open from the start. */
export function Round({ round, underReview }: { round: GoalRound; underReview: boolean }) {
  const [toggled, setToggled] = useState<boolean>();
  const open = toggled ?? underReview;
  const { number, run, declined, stages } = round;
  return (
    <article aria-label={`Round ${number}`} className={classes.box}>
      <div className={classes.boxHeading}>
        <h3>Round {number}</h3>
        <StatusTag status={round.status} />
        <span className="muted">
          <Ago time={round.started_at} /> · <Elapsed from={round.started_at} to={round.ended_at} />
        </span>
        <Link className="link" to={runPath(run)}>
          Run {run}
        </Link>
      </div>
      <p className="prose">{round.summary}</p>
      <Facts>
        <Fact name="Accepted">
          {round.accepted?.map((verdict) => (
            <Verdict key={verdict.by} {...verdict} />
          ))}
        </Fact>
        <Fact name="Declined">{declined && <Verdict {...declined} />}</Fact>
        <Fact name="Reviewer’s notes">
          {round.notes?.map(({ run, node, outputs }) => (
            <ValueList key={`${run} ${node}`} values={outputs} />
          ))}
        </Fact>
        <Fact name="Stages">
          {stages.length > 0 && (
            <ul className={classes.stages}>
              {stages.map(({ run, node, state, status }) => (
                <li key={`${run} ${node}`}>
                  <StatusIcon status={status} size={14} />
                  <Link className="quiet-link" to={runPath(run, { node })} title={stateLooks[state].label}>
                    {node}
                  </Link>
                </li>
              ))}
            </ul>
          )}
        </Fact>
        <Fact name="Checks">
          {hasChecks(round.checks) ? <CheckList run={run} checks={round.checks} /> : "None has run"}
        </Fact>
        <Fact name="QA">{round.qa && (qaWords[round.qa] ?? round.qa)}</Fact>
        <Fact name="Pull request">
          {round.pull_requests?.map((url) => (
            <p key={url}>
              <a className="link" href={/^https?:\/\//.test(url) ? url : undefined} rel="noreferrer">
                {url}
              </a>
            </p>
          ))}
        </Fact>
        <Fact name="Merged as">
          {round.merged?.map((commit) => (
            <span key={commit}>
              <Hash of={commit} />{" "}
            </span>
          ))}
        </Fact>
        <Fact name="Rebuild">{statusLooks[round.rebuild].label}</Fact>
        <Fact name="Spent">{round.usage.calls > 0 ? describeUsage(round.usage) : "No agent was called"}</Fact>
        <Fact name="Ran on">{[round.machine, ...(round.providers ?? [])].join(" · ")}</Fact>
        <Fact name="Changes">
          <TextButton onClick={() => setToggled(!open)}>{open ? "Hide the diff" : "Show the diff"}</TextButton>
        </Fact>
      </Facts>
      {open && <Changes run={run} />}
    </article>
  );
}

function Verdict({ by, comment }: { by: string; comment?: string }) {
  return (
    <p className="prose">
      By {by}
      {comment && `: “${comment}”`}
    </p>
  );
}

function Changes({ run }: { run: string }) {
  return (
    <Loaded query={useQuery(runQuery(run))}>
      {({ tree }) =>
        tree ? <RunDiff run={run} tree={tree} /> : <p className="muted">This run has no snapshot of its files.</p>
      }
    </Loaded>
  );
}
