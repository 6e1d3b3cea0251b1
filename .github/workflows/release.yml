name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  packages:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Build on an old C library, so that the binary runs on more systems
        if: runner.os == 'Linux'
        run: |
          docker run --rm --user "$(id -u)" --volume "$PWD:/src" --workdir /src "rust:$RUSTUP_TOOLCHAIN-bullseye" \
            cargo build --release --locked --bin doorward --target-dir build
          echo "DOORWARD_BIN=$PWD/build/release/doorward" >>"$GITHUB_ENV"
      - run: scripts/test-packages dist
      - name: Push this architecture's image, with the binary that was tested
        if: runner.os == 'Linux'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir -p image/data
          tar -xzf dist/*.tar.gz -C image --strip-components=1
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$(uname -m)
          docker build --file deploy/Dockerfile --build-context build=image --tag "$image" deploy
          docker run --rm "$image" --version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$image"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: dist/doorward-*

  release:
    needs: packages
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with: { path: platforms }
      # Each platform has packed the same npm launcher.
      - run: mkdir dist && for folder in platforms/*; do cp "$folder"/* dist; done
      - name: Join the images, and push a chart that names them
        run: |
          version=${GITHUB_REF_NAME#v}
          export IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$version" "$IMAGE:$version"-{x86_64,aarch64}
          yq --inplace '.image.repository = strenv(IMAGE)' deploy/helm/doorward/values.yaml
          helm package deploy/helm/doorward --version "$version" --app-version "$version" --destination chart
          helm push chart/*.tgz "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
          mv chart/*.tgz "dist/doorward-chart-$version.tgz"
      - name: Publish the files, with their checksums
        working-directory: dist
        run: |
          sha256sum doorward-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." ./*
