name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DENO_VERSION: 2.9.6

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - &deno
        uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - name: Check that the tag is the version
        run: test "$(deno task -q postern --version)" = "postern ${GITHUB_REF_NAME#v}"
      - run: deno task package all
      - run: deno task -q formula "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" > dist/release/postern.rb
      - run: ruby -c dist/release/postern.rb
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release

  # Each archive is tested as it will be published, on the platform that it is for.
  archive:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: deno, runner: ubuntu-24.04 }
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: macos-x64, runner: macos-15-intel }
          - { platform: macos-arm64, runner: macos-15 }
          - { platform: windows-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    env:
      PLATFORM: ${{ matrix.platform }}
      POSTERN: dist/unpacked/postern${{ matrix.platform == 'windows-x64' && '.exe' || '' }}
      POSTERN_WORK: dist/unpacked/postern-work${{ matrix.platform == 'windows-x64' && '.exe' || '' }}
    steps:
      - *checkout
      - *deno
      - &release
        uses: actions/download-artifact@v5
        with:
          name: release
          path: dist/release
      - run: mkdir dist/unpacked && tar -xzf dist/release/*-"$PLATFORM".tar.gz -C dist/unpacked --strip-components 1
      - if: matrix.platform == 'deno'
        working-directory: dist/unpacked
        run: |
          deno task install --root "$RUNNER_TEMP/installed"
          echo "POSTERN=$RUNNER_TEMP/installed/bin/postern" >> "$GITHUB_ENV"
          echo "POSTERN_WORK=$RUNNER_TEMP/installed/bin/postern-work" >> "$GITHUB_ENV"
      - run: deno task smoke --work "$POSTERN_WORK" -- "$POSTERN"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes valkey-server
          deno task smoke --valkey --tls localhost --work "$POSTERN_WORK" -- "$POSTERN"

  image:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - *checkout
      - *deno
      - run: sudo apt-get update && sudo apt-get install --yes valkey-server
      - run: docker build --tag "postern:$ARCH" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - run: deno task smoke --tls localhost -- scripts/release/in-docker.sh "postern:$ARCH"
      - run: deno task smoke --valkey -- scripts/release/in-docker.sh "postern:$ARCH"
      - run: docker save --output "$ARCH.tar" "postern:$ARCH"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.arch }}
          path: ${{ matrix.arch }}.tar

  publish:
    needs: [test, archive, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - *checkout
      - *release
      - uses: actions/download-artifact@v5
        with:
          pattern: image-*
          merge-multiple: true
          path: dist/images
      - name: Take the notes from the changelog
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" '/^## / { on = $2 == version; next } on' CHANGELOG.md > notes.md
          test -s notes.md
      - name: Push the image
        id: image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          tag=$image:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          for arch in amd64 arm64; do
            docker load --input "dist/images/$arch.tar"
            docker tag "postern:$arch" "$tag-$arch"
            docker push "$tag-$arch"
          done
          docker buildx imagetools create --tag "$tag" "$tag-amd64" "$tag-arm64"
          digest=$(docker buildx imagetools inspect "$tag" --format '{{json .Manifest}}' | jq -r .digest)
          printf 'name=%s\ndigest=%s\n' "$image" "$digest" >> "$GITHUB_OUTPUT"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-name: ${{ steps.image.outputs.name }}
          subject-digest: ${{ steps.image.outputs.digest }}
          push-to-registry: true
      - uses: actions/attest-build-provenance@v3
        id: provenance
        with:
          subject-checksums: dist/release/SHA256SUMS
      - name: Publish the release
        env:
          PROVENANCE: ${{ steps.provenance.outputs.bundle-path }}
        run: |
          cp "$PROVENANCE" dist/release/provenance.sigstore.json
          gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md dist/release/*
