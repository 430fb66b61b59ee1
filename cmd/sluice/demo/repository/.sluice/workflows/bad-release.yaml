description: Deploy a shop with a wrong price, to see it rolled back

nodes:
  package:
    description: Build an archive in which a croissant is free
    run: |
      mkdir -p dist/shop/data
      cp -R bin dist/shop
      sed 's/^croissant,.*/croissant,0/' data/prices.csv > dist/shop/data/prices.csv
      tar -cvf dist/shop.tar -C dist/shop bin/total.sh data
      sleep 0.6
    artifacts: dist/shop.tar
    idempotent: true
  staging:
    needs: package
    environment: staging
    release: 1.5.0-free-croissants
    consumes: package
    workflow: rollout
