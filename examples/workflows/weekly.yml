# Each week, check that production still answers as it did in evals/reference.sqlite, a run file
# that you committed. On demand, try any model against the same answers.
# Replace OWNER with where you host tui-regress.
name: Model drift

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
    inputs:
      model:
        description: A model ID, or a name from [models]
        default: production

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/tui-regress@main
        with:
          suite: evals
          against: evals/reference.sqlite
          candidate: ${{ inputs.model || 'production' }}
          max-spend: "10"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
