website:
  sidebar:
    contents:
      - index.ipynb
      - section: "Tutorials"
        contents:
          - tutorials/1_first_table.ipynb
          - tutorials/2_spectra.ipynb
          - tutorials/3_comparing.ipynb
          - tutorials/4_choosing.ipynb
          - tutorials/5_coming_from.ipynb
          - tutorials/6_uncertainty.ipynb
          - tutorials/7_survival.ipynb
          - tutorials/8_your_own_idea.ipynb
      - section: "Chapters"
        contents:
          - projections.ipynb
          - tree.ipynb
          - rotation_forest.ipynb
          - oblique_forest.ipynb
          - auto/index.ipynb
          - statistics/index.ipynb
          - diagnostics/index.ipynb
      - reference.ipynb
      - section: "Studies"
        contents:
          - studies/arena.ipynb
          - studies/accuracy.ipynb
          - studies/speed.ipynb
          - studies/kuncheva.ipynb
          - studies/menze.ipynb
          - studies/weka.ipynb
          - studies/explanations.ipynb
          - studies/trust.ipynb
          - studies/distributions.ipynb
          - studies/laboratory.ipynb
          - studies/overhead.ipynb
      - section: "Spectra"
        contents:
          - spectra/index.ipynb
          - spectra/segments.ipynb
          - spectra/filters.ipynb
          - spectra/resampling.ipynb
          - spectra/estimator.ipynb
          - spectra/preprocessing.ipynb
          - spectra/transfer.ipynb
      - section: "Trust"
        contents:
          - trust/index.ipynb
          - trust/conformal.ipynb
          - trust/widths.ipynb
          - trust/wild.ipynb
          - trust/novelty.ipynb
          - trust/membership.ipynb
          - trust/analytes.ipynb
          - trust/calibration.ipynb
          - trust/correction.ipynb
          - trust/instruments.ipynb
      - section: "Importance"
        contents:
          - importance/index.ipynb
          - importance/permutation.ipynb
          - importance/bands.ipynb
          - importance/anova.ipynb
          - importance/attribution.ipynb
          - importance/shapley.ipynb
          - importance/players.ipynb
          - importance/cells.ipynb
      - section: "Survival"
        contents:
          - survival/index.ipynb
          - survival/times.ipynb
          - survival/metrics.ipynb
          - survival/curves.ipynb
      - section: "Comparisons"
        contents:
          - study/index.ipynb
          - study/folds.ipynb
          - study/scoring.ipynb
          - study/pooling.ipynb
          - study/sources.ipynb
          - study/fingerprint.ipynb
          - study/results_file.ipynb
          - study/trials.ipynb
      - section: "Reports"
        contents:
          - report/index.ipynb
          - report/typesetting.ipynb
          - report/findings.ipynb
          - report/verdict.ipynb
          - report/exhibits.ipynb
          - report/sections.ipynb
          - report/writing.ipynb
          - report/figures.ipynb
          - report/review.ipynb
          - report/validation.ipynb
      - section: "Rivals"
        contents:
          - baselines/index.ipynb
          - baselines/pls.ipynb
          - baselines/ensemble.ipynb
          - baselines/bagging.ipynb
          - baselines/boosting.ipynb
          - baselines/decorate.ipynb
      - section: "C4.5"
        contents:
          - c45/index.ipynb
          - c45/nodes.ipynb
          - c45/growing.ipynb
          - c45/pruning.ipynb
      - section: "Files"
        contents:
          - files/index.ipynb
          - files/text.ipynb
          - files/sheet.ipynb
          - files/headers.ipynb
          - files/orientation.ipynb
          - files/delimited.ipynb
          - files/workbooks.ipynb
          - files/parquet.ipynb
          - files/arff.ipynb
          - files/series.ipynb
          - files/instruments.ipynb
          - files/exports.ipynb
          - files/matlab.ipynb
          - files/grids.ipynb
          - files/folders.ipynb
          - files/formats.ipynb
          - files/identifiers.ipynb
          - files/references.ipynb
          - files/targets.ipynb
      - section: "Saved models"
        contents:
          - storage/index.ipynb
          - storage/archive.ipynb
          - storage/format1.ipynb
          - storage/fields.ipynb
          - storage/estimators.ipynb
          - storage/forests.ipynb
          - storage/auto.ipynb
          - storage/neighbourhoods.ipynb
          - storage/spectra.ipynb
          - storage/laboratory.ipynb
      - section: "Command line"
        contents:
          - cli/index.ipynb
          - cli/main.ipynb
          - cli/options.ipynb
          - cli/outputs.ipynb
          - cli/samples.ipynb
          - cli/training.ipynb
          - cli/methods.ipynb
          - cli/models.ipynb
          - cli/new_rows.ipynb
          - cli/compare.ipynb
          - cli/fit.ipynb
          - cli/predict.ipynb
          - cli/validate.ipynb
          - cli/transfer.ipynb
      - section: "Data and helpers"
        contents:
          - datasets.ipynb
          - generators.ipynb
          - plotting.ipynb
          - package.ipynb
      - section: "Inputs"
        contents:
          - inputs/index.ipynb
          - inputs/cells.ipynb
          - inputs/schema.ipynb
          - inputs/parameters.ipynb
          - inputs/estimator.ipynb
          - inputs/features.ipynb
          - inputs/numbers.ipynb
          - inputs/categories.ipynb
          - inputs/dates.ipynb
          - inputs/repair.ipynb
          - inputs/embedding.ipynb
          - inputs/groups.ipynb
          - inputs/channels.ipynb
          - inputs/samples.ipynb
          - inputs/replicates.ipynb
          - inputs/marks.ipynb
      - section: "Statistics in detail"
        contents:
          - statistics/differences.ipynb
          - statistics/wins.ipynb
          - statistics/ranks.ipynb
          - statistics/posthoc.ipynb
          - statistics/bayesian.ipynb
      - section: "Diagnostics in detail"
        contents:
          - diagnostics/unseen_rows.ipynb
          - diagnostics/reliability_diagram.ipynb
          - diagnostics/diversity.ipynb
          - diagnostics/error_analysis.ipynb
          - diagnostics/proximities.ipynb
          - diagnostics/boundaries.ipynb
          - diagnostics/wrappers.ipynb
          - diagnostics/members.ipynb
      - section: "The auto forest's parts"
        contents:
          - auto/task.ipynb
          - auto/recipes.ipynb
          - auto/views.ipynb
          - auto/forests.ipynb
          - auto/chains.ipynb
          - auto/kernels.ipynb
          - auto/trial.ipynb
          - auto/blend.ipynb
          - auto/mixture.ipynb
          - auto/fitting.ipynb
          - survival/cox.ipynb
      - section: "Oblique nodes"
        contents:
          - node_models/index.ipynb
          - node_models/linear.ipynb
          - node_models/candidates.ipynb
          - node_models/functions.ipynb
      - section: "What forests share"
        contents:
          - forest/index.ipynb
          - forest/parameters.ipynb
          - forest/ensemble.ipynb
          - forest/ridge.ipynb
          - forest/line.ipynb
          - forest/space.ipynb
          - forest/members.ipynb
          - forest/predicting.ipynb
          - forest/fitting.ipynb
          - forest/neighbourhoods.ipynb
          - forest/quantiles.ipynb
          - forest/scouts.ipynb
      - section: "Contributing"
        contents:
          - contributing.ipynb
          - website/index.ipynb
          - website/entries.ipynb
          - website/listings.ipynb
          - website/search.ipynb
      - section: "How it is made fast"
        contents:
          - engine/index.ipynb
          - engine/arrays.ipynb
          - engine/cache.ipynb
          - engine/compiling.ipynb
          - engine/streams.ipynb
          - engine/threads.ipynb
          - engine/lanes.ipynb
          - engine/algebra.ipynb
          - engine/scratch.ipynb
          - engine/training.ipynb
          - engine/jacobi.ipynb
          - engine/nearest.ipynb
          - engine/panels.ipynb
          - engine/splits.ipynb
          - engine/growing.ipynb
          - engine/routing.ipynb
