# Only postern. postern-work runs outside, where it has git, the agent and the namespaces for a sandbox.
FROM denoland/deno:2.9.6 AS build
WORKDIR /src
COPY . .
RUN deno task compile postern && deno run -A scripts/release/image.ts dist/postern /image

FROM scratch
COPY --from=build /image /
COPY --from=build /src/LICENSE /src/dist/THIRD-PARTY.txt /usr/share/doc/postern/
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["/usr/local/bin/postern", "health"]
ENTRYPOINT ["/usr/local/bin/postern"]
CMD ["run"]
