services:
  serve:
    build: .
    init: true
    working_dir: /demo
    environment:
      TUI_REGRESS_TOKEN: ${TUI_REGRESS_TOKEN:?set it to a secret of 16 characters or more}
    ports:
      - 127.0.0.1:8400:8400
    volumes:
      - data:/data
      - demo:/demo

  demo:
    build: .
    init: true
    working_dir: /demo
    entrypoint: [python, app.py]
    # It shares the other container's loopback, so it is reachable from there and nowhere else.
    network_mode: service:serve
    volumes:
      - demo:/demo

volumes:
  data:
  demo:
