// Package git runs the git program.
//
// A step can rewrite the .git folder of its workspace, so git is never run with that.
// Every call names its repository and work tree, turns hooks off, and gets only a small part of the environment.
//
// There are four ways in:
//
//   - [Repo] is a repository with one of its work trees. It is a value: set Index or Mark on a copy, and the original stays as it is.
//   - [Mirror] is Sluice's own copy of a remote repository. It holds the credential, and serves one caller at a time.
//   - [Copy] is Sluice's own repository for a project, which holds the snapshots of its runs.
//   - [Upstream] is a local repository's counterpart on a forge.
//
// Commits and merges are made from objects alone, on no branch and with no checkout.
// [Repo.MoveBranch] then publishes a commit by compare-and-swap, and takes the checkouts of the branch along.
// It keeps a journal, from which [Repo.SettleMove] finishes or undoes a move after a crash.
//
// Hooks are off, so this package also does their work for Git LFS: whatever moves commits moves their content too.
package git
