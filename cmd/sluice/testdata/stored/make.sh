#!/bin/sh
# Makes a fixture with the sluice on PATH. It names no user or folder of this machine, and its keys guard nothing.
# Usage: unshare -r sh make.sh /absolute/path/format-N.zip
set -eu
top=/tmp/sluice-fixture
mkdir "$top" && cd "$top"
trap 'kill ${server:-} 2>/dev/null && wait; rm -rf "$top"' EXIT
unset SLUICE_DATABASE_URL
export HOME=$top SLUICE_HOME=$top/home SLUICE_MACHINE=fixture GIT_CONFIG_NOSYSTEM=1
mkdir -p source/.sluice/workflows
(
	cd source
	printf 'mode: autonomous\nsecrets: {TOKEN: {routine: true}}\n' > .sluice/project.yaml
	cat > .sluice/workflows/build.yaml <<-'END'
		on: {schedule: [{cron: "@yearly", catch_up: false}]}
		nodes: {make: {run: echo compiled | tee app.bin, artifacts: app.bin}}
	END
	echo 'nodes: {try: {run: echo broken; exit 1}}' > .sluice/workflows/broken.yaml
	cat > .sluice/workflows/ship.yaml <<-'END'
		nodes:
		  edit: {run: echo changed > file}
		  gate: {needs: edit, approval: Ship?}
		  ship: {needs: gate, secrets: [TOKEN], run: grep changed file && test $TOKEN = not-a-secret}
	END
	cat > .sluice/workflows/release.yaml <<-'END'
		nodes:
		  build: {run: mkdir dist && echo v1 > dist/app && echo bumped > version, artifacts: dist}
		  test: {needs: build, check: grep v1 dist/app}
		  accept: {needs: test, approval: Ship?}
		  deploy: {needs: accept, risk: high, run: cat dist/app version}
	END
	cat > .sluice/workflows/rollout.yaml <<-'END'
		nodes:
		  deploy: {run: echo deployed}
		  smoke: {needs: deploy, check: exit 1, transitions: [{on: failure, to: rollback}]}
		  rollback: {run: echo rolled back}
	END
	git init -qb main && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first
	git clone -q --bare . ../shop.git
)
sluice projects add "file://$top/shop.git" --name shop
echo not-a-secret | sluice secrets set TOKEN --project shop
SLUICE_TOKEN=$(sluice tokens create --role admin --name fixture --expires 3650d)
export SLUICE_TOKEN
echo "$SLUICE_TOKEN" > "${1%.zip}.token"
sluice serve --listen 127.0.0.1:17421 &
server=$!
sleep 2
on="--server http://127.0.0.1:17421 --project shop"
sluice run rollout $on || test $? = 1
sluice run release $on || test $? = 3
sluice run build $on
sluice run broken $on || test $? = 1
sluice run ship $on || test $? = 3
sluice goals add "Show prices with tax" --workflow ship --backlog $on
sluice schedule pause build $on
sluice backup "$1"
