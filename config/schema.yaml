# What a config may hold, and the defaults. README.md beside this file explains each key.
$schema: https://json-schema.org/draft/2020-12/schema
x-anchors:
  - &name
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,79}$"
    description: Use up to 80 letters, digits, dots, dashes and underscores, starting with a letter or digit.
  - &directory
    type: string
    pattern: "^[^{}'\"$`\\\\]+$"
    description: Snakemake cannot write to a path with braces, quotes, dollar signs or backslashes. Link to it.
  - &string {type: string, maxLength: 4096}
  - &list {type: array, maxItems: 100000}
  - &names {<<: *list, items: *string, minItems: 1, uniqueItems: true}
  - &count {type: integer, minimum: 1, maximum: 10000000000}
  - &members {<<: *count, maximum: 10000}
  - &repeats {<<: *count, maximum: 10000}
  - &models {<<: *count, maximum: 1000, default: 10}
  - &seed {type: integer, minimum: -18446744073709551615, maximum: 18446744073709551615, default: 0}
  - &positive {type: number, exclusiveMinimum: 0, maximum: 1000000}
  - &energy {type: number, minimum: 0, maximum: 1000000}
  - &text {type: [string, "null"], maxLength: 4096, default: null}
  - &range {type: [array, "null"], items: *energy, minItems: 2, maxItems: 2, default: null}
  - &section {type: object, additionalProperties: false}
  - &injections {type: array, items: {type: integer, minimum: 0, maximum: 10000000}, minItems: 1, maxItems: 1000, uniqueItems: true}
  - &strength {type: number, minimum: 0, maximum: 1000}
  - &strengths {type: array, items: *strength, maxItems: 100, uniqueItems: true}
  - &generator
    card: {type: string}
    events: *count
    shard_events: {<<: *count, default: 10000}
    pythia: {<<: *list, items: *string, default: []}
    detector: *text
    seed: *seed
  - &origin
    files: *names
    public: {type: string}
    key: *text
    label: *text
  - &detectors
    type: object
    propertyNames: *name
    minProperties: 1
    additionalProperties:
      <<: *section
      properties:
        class: {type: string}
        label: *text
        scan: {type: object, maxProperties: 1}
        options: {type: object, default: {}}
        pca: {type: boolean, default: true}
        space: {type: object, default: {}}
        trials: {type: integer, minimum: 0, maximum: 100000, default: 100}
        prune: {type: boolean, default: true}

<<: *section
required: [name]
properties:
  name: *name
  seed: *seed
  gpus: {type: integer, minimum: 0, maximum: 64, default: 0}
  column_roles:
    type: object
    default: {}
    additionalProperties: {enum: [feature, label, weight, identifier, ignored]}

  samples:
    type: object
    default: {}
    propertyNames: *name
    additionalProperties:
      <<: *section
      required: [role]
      properties:
        <<: *origin
        role: {enum: [background, extra_background, signal, unlabelled]}
        simulate: {<<: *section, required: [card, events], properties: {<<: *generator, mass_range: *range}}
        labels: *text
        injections: *injections
        prongs: *text
        masses: *text
        slim:
          <<: *section
          properties: {events: {type: [integer, "null"], minimum: 1, maximum: 10000000000, default: null}, mass_range: *range}
  jets:
    <<: *section
    default: {}
    properties:
      radius: {<<: *positive, maximum: 3, default: 1.0}
      trigger_pt: {<<: *energy, default: 1200.0}
  features:
    <<: *section
    default: {}
    properties:
      efp_degree: {<<: *count, maximum: 7, default: 7, description: "EFPs go up to degree 7."}
      efp_beta: {<<: *positive, maximum: 10, default: 1.0}
      shard_events: {<<: *count, default: 20000}
  feature_sets:
    type: object
    default: {}
    propertyNames: *name
    additionalProperties:
      <<: *section
      properties:
        label: *text
        recipe: {type: string}
        members: *members
        columns: {<<: *list, items: *string, default: []}
        draw:
          type: array
          maxItems: 1000
          default: []
          items: {<<: *section, required: [count, from], properties: {count: *count, from: *names}}

  weak:
    <<: *section
    properties:
      signal_region: {<<: *range, type: array, default: [3300, 3700]}
      sideband_width: {<<: *positive, default: 200}
      data_events: {<<: *count, minimum: 50, default: 120000}
      template_events: {<<: *count, minimum: 50, default: 272858}
      test_background_events: {<<: *count, default: 340000}
      test_signal_events: {<<: *count, default: 20000}
      signals: *names
      templates: {<<: *names, items: {enum: [iad, cwola, interpolated, supervised]}, default: [iad, cwola]}
      feature_sets: *names
      appendix:
        <<: *section
        default: {}
        properties: {feature_sets: {<<: *names, minItems: 0, default: []}, signals: *names}
      injections: {<<: *injections, default: [0, 50, 100, 150, 200, 250, 300, 400, 500, 600, 750, 1000]}
      grids:
        type: object
        default: {}
        additionalProperties:
          type: object
          additionalProperties:
            <<: *section
            properties:
              iad: *injections
              cwola: *injections
              interpolated: *injections
              supervised: {type: boolean}
              repeats: *repeats
      repeats: {<<: *repeats, default: 10}
      members: {<<: *members, default: 50}
      recipe: {type: string, default: paper}
      engine: {enum: [fast, sklearn], default: fast}
      targets: {type: array, items: {<<: *positive, maximum: 1000}, minItems: 1, maxItems: 100, uniqueItems: true, default: [3, 5]}
      min_background_events: {type: integer, minimum: 0, maximum: 999, default: 25}

  search:
    <<: *section
    required: [centers]
    properties:
      samples: {<<: *names, minItems: 0}
      closure_samples: {<<: *names, minItems: 0}
      injection: {<<: *section, required: [signal, events], properties: {signal: {type: string}, events: {<<: *count, maximum: 10000000}}}
      centers: {type: array, items: *positive, minItems: 1, maxItems: 1000, uniqueItems: true}
      width: {<<: *positive, default: 400}
      sideband_width: {<<: *positive, default: 200}
      working_points:
        type: array
        items: {<<: *positive, exclusiveMaximum: 1}
        minItems: 1
        maxItems: 20
        uniqueItems: true
        default: [0.01, 0.003]
      feature_set: {type: string}
      folds: {type: integer, minimum: 2, maximum: 20, default: 5}
      members: {<<: *members, default: 20}
      recipe: {type: string, default: sensitive}
      non_closure:
        {type: number, minimum: 0, maximum: 1, default: 0.05, description: "It is a fraction: 0.05 means 5%."}
      toys: {type: integer, minimum: 100, maximum: 10000000, default: 20000}

  dilepton:
    <<: *section
    required: [samples]
    properties:
      samples:
        type: object
        propertyNames: *name
        additionalProperties:
          <<: *section
          required: [role]
          properties:
            <<: *origin
            role: {enum: [background, signal, unlabelled, control]}
            simulate: {<<: *section, required: [card, events], properties: *generator}
            process: *text
            cross_section_pb: {type: [number, "null"], exclusiveMinimum: 0, maximum: 1000000000000, default: null}
            gen_xsec: {enum: [per_event, per_subsample, null], default: null}
      luminosity: {<<: *positive, default: 150}
      min_ht: {<<: *energy, default: 500}
      features: *names
      models: *models
      detectors: {<<: *detectors, default: {hbos: {}, iforest: {}, autoencoder: {}, deep_svdd: {}}}
      test:
        <<: *section
        default: {}
        properties:
          permutations: {type: integer, minimum: 19, maximum: 10000000, default: 1000}
          s_over_sqrt_b: {<<: *strengths, default: [1, 2, 3, 4, 5]}
          reference: {<<: *positive, maximum: 1000, default: 2}
          pseudo_experiments: {type: integer, minimum: 0, maximum: 100000, default: 20}
          pseudo_s_over_sqrt_b: {<<: *strengths, default: [2]}

  comparison:
    <<: *section
    properties:
      feature_sets: {<<: *names, default: [baseline, subjettiness]}
      models: *models
      detectors:
        <<: *detectors
        default:
          hbos: {scan: {n_bins: [10]}}
          iforest: {scan: {n_estimators: [100]}}
          autoencoder: {scan: {latent_dim: [2]}, trials: 20}
          deep_svdd: {scan: {latent_dim: [2]}, trials: 20}

  simulation:
    <<: *section
    default: {}
    properties:
      directory: {<<: *directory, default: results/simulation}
  downloads:
    <<: *section
    default: {}
    properties:
      directory: {<<: *directory, default: results/downloads}
      local_copies: {<<: *list, items: *string, default: []}
      url: {type: string, default: "https://zenodo.org"}
