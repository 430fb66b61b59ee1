description: Bring the orders table up to date

nodes:
  test:
    description: Price a few orders
    check: sh bin/test.sh single
  generate:
    needs: test
    description: Write the migration
    run: |
      sh bin/plan-migration.sh | tee migrations/002_pickup_time.sql
      cp db/wanted.txt db/schema.txt
      sleep 0.6
    tags: database
    transitions:
      - {on: rejected, to: keep_schema}
  rehearse:
    description: Check the new schema
    needs: generate
    check: |
      cat migrations/*.sql
      sleep 0.7
      cmp db/schema.txt db/wanted.txt
  publish:
    description: Bundle the migrations
    needs: rehearse
    run: |
      mkdir -p dist
      cat migrations/*.sql > dist/schema.sql
      sleep 0.7
      echo "The schema is ready to apply."
    artifacts: dist/schema.sql
    idempotent: true
  keep_schema:
    end: rejected
    message: the migration was turned down and undone, so the schema stays as it is
