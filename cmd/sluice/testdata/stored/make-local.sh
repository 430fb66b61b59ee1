#!/bin/sh
# Makes a fixture of a user's checkout with the state directory beside it, using the sluice on PATH. Its keys guard nothing.
# Usage: unshare -r sh make-local.sh /absolute/path/local-N.tar.gz
set -eu
top=/tmp/sluice-local-fixture
mkdir "$top" && cd "$top"
trap 'rm -rf "$top"' EXIT
unset SLUICE_DATABASE_URL
export HOME=$top SLUICE_HOME=$top/home SLUICE_MACHINE=fixture GIT_CONFIG_NOSYSTEM=1
mkdir -p shop/.sluice/workflows && cd shop
git init -qb main --template=
git config user.name t && git config user.email t@example.com
echo '*.plan' > .gitignore
echo original > file
echo 'mode: autonomous' > .sluice/project.yaml
cat > .sluice/workflows/merge.yaml <<-'END'
	nodes:
	  edit: {run: echo merged > file}
	  test: {needs: edit, check: grep merged file}
	  gate: {needs: test, approval: Merge?}
	  merge: {needs: gate, merge: main}
END
cat > .sluice/workflows/apply.yaml <<-'END'
	nodes:
	  plan: {run: echo $PWD > infra.plan}
	  gate: {needs: plan, approval: Apply?}
	  apply: {needs: gate, run: 'test "$(cat infra.plan)" = $PWD && grep uncommitted key && git log'}
END
cat > .sluice/workflows/broken.yaml <<-'END'
	nodes:
	  edit: {run: echo edited | tee file > build.plan}
	  try: {needs: edit, run: 'test -e $HOME/mended && grep edited file'}
END
git add -A && git commit -qm first
id() { sluice run "$1" --json | sed -n 's/^  "id": "\(.*\)",/\1/p' > "../$2"; }
id broken reclaimed
sluice gc
id merge merging
echo uncommitted > key
id apply applying
rm key
id broken failed
sluice backup ../backup.zip
tar -C "$top" --owner=0 --group=0 --numeric-owner -czf "$1" .
