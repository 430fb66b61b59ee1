import { Hash } from "../ui/Hash";

/** A release's commit, unless the release is named after it. */
export function ReleaseCommit({ of: { release, commit } }: { of: { release: string; commit: string } }) {
  return commit.startsWith(release) ? null : <Hash of={commit} />;
}
