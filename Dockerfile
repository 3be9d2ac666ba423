FROM python:3.12-slim AS wheel
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY tui_regress tui_regress
COPY sample_suites sample_suites
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM python:3.12-slim
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install --no-cache-dir "$(echo /wheel/*.whl)[web]"
RUN useradd --create-home --uid 1000 regress && install -d -o regress /data
COPY --chown=regress examples/demo /demo
USER regress
ENV TUI_REGRESS_HOME=/data
WORKDIR /data
EXPOSE 8400
ENTRYPOINT ["tui-regress"]
CMD ["serve", "--host", "0.0.0.0"]
