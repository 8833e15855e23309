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
      - reference.ipynb
      - section: "Foundations"
        contents:
          - 00_core.ipynb
          - 01_plotting.ipynb
          - 02_schema.ipynb
          - 03_estimator.ipynb
          - 04_lanes.ipynb
          - 05_encoding.ipynb
      - section: "The tree engine"
        contents:
          - 06_algebra.ipynb
          - 07_splits.ipynb
          - 08_node_models.ipynb
          - 11_tree.ipynb
          - 12_projections.ipynb
          - 13_candidates.ipynb
      - section: "C4.5"
        contents:
          - 14_c45_tree.ipynb
          - 15_c45_growing.ipynb
          - 16_c45_pruning.ipynb
          - 17_c45.ipynb
      - section: "The forests"
        contents:
          - 18_ridge.ipynb
          - 19_members.ipynb
          - 20_forest.ipynb
          - 21_rotation_forest.ipynb
          - 22_screening.ipynb
          - 23_oblique_forest.ipynb
      - section: "Rivals"
        contents:
          - 24_ensemble.ipynb
          - 25_bagging.ipynb
          - 26_boosting.ipynb
          - 27_decorate.ipynb
          - 28_baselines.ipynb
      - section: "Putting a model to work"
        contents:
          - 29_routing.ipynb
          - 30_spectra.ipynb
          - 31_conformal.ipynb
          - 32_novelty.ipynb
          - 33_trust.ipynb
          - 34_archive.ipynb
          - 35_forms.ipynb
          - 36_storage.ipynb
      - section: "Tables"
        contents:
          - 40_text.ipynb
          - 41_arff.ipynb
          - 42_cells.ipynb
          - 43_delimited.ipynb
          - 44_files.ipynb
          - 45_datasets.ipynb
          - 46_generators.ipynb
      - section: "Statistics"
        contents:
          - 50_differences.ipynb
          - 51_wins.ipynb
          - 52_ranks.ipynb
          - 53_posthoc.ipynb
          - 54_statistics.ipynb
      - section: "Inside a forest"
        contents:
          - 60_probe.ipynb
          - 61_diversity.ipynb
          - 62_errors.ipynb
          - 63_proximity.ipynb
          - 64_portraits.ipynb
          - 65_diagnostics.ipynb
          - 66_permutation.ipynb
          - 67_anova.ipynb
          - 68_attribution.ipynb
          - 69_importance.ipynb
      - section: "Comparisons and reports"
        contents:
          - 70_formats.ipynb
          - 71_findings.ipynb
          - 72_verdict.ipynb
          - 73_exhibits.ipynb
          - 74_report.ipynb
          - 80_folds.ipynb
          - 81_scoring.ipynb
          - 82_fingerprint.ipynb
          - 83_store.ipynb
          - 84_trials.ipynb
          - 85_study.ipynb
      - section: "Command line and package"
        contents:
          - 90_sources.ipynb
          - 91_cli.ipynb
          - 92_fit_command.ipynb
          - 93_predict_command.ipynb
          - 98_main.ipynb
          - 99_package.ipynb
      - section: "Studies"
        contents:
          - studies/accuracy.ipynb
          - studies/speed.ipynb
          - studies/kuncheva.ipynb
          - studies/menze.ipynb
          - studies/weka.ipynb
          - studies/explanations.ipynb
          - studies/trust.ipynb
          - studies/overhead.ipynb
      - contributing.ipynb
