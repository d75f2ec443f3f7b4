import { Effect, Logger, Metric, References, Tracer } from "effect"

/** Runs an effect, and gives every span, log line and metric that it made. */
export const observe = Effect.fnUntraced(function* (effect) {
  const [spans, logs] = [[], []]
  const tracer = Tracer.make({ span: (options) => spans[spans.push(new Tracer.NativeSpan(options)) - 1] })
  const metrics = yield* Effect.andThen(effect, Metric.snapshot).pipe(
    Effect.withTracer(tracer),
    Effect.provide(Logger.layer([Logger.map(Logger.formatJson, (line) => logs.push(line))])),
    Effect.provideService(References.MinimumLogLevel, "All"),
    Effect.provideService(Metric.MetricRegistry, new Map())
  )
  return { spans, logs, metrics }
})
