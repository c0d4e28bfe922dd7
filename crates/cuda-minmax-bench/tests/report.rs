//! The manual against the stored results, and the page against results made up here.

use std::fs;

use cuda_minmax_bench::report::{self, Run};
use cuda_minmax_testkit::artifacts;

const ROWS: &str = "job,type,setting,form,median_ns,min_ns,max_ns\n";

fn page(files: &[(&str, &str)]) -> anyhow::Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("machine.csv"), "name,value\nGPU,Some GPU\n")?;
    for (suite, text) in files {
        fs::write(folder.path().join(suite).with_extension("csv"), text)?;
    }
    report::page(&Run::measured(folder.path())?, &[], false)
}

#[test]
fn the_manual_is_current() {
    let docs = artifacts::workspace().join("docs");
    for (path, text) in report::manual(&Run::stored()).unwrap() {
        let stored = fs::read_to_string(docs.join(&path)).unwrap_or_default();
        assert!(stored == text, "{path:?} is stale: run `scripts/report --docs`");
    }
}

#[test]
fn the_page_needs_no_other_file_and_says_whose_times_it_has() {
    let run = Run::stored();
    let page = report::page(&run, &run.read("code").unwrap(), true).unwrap();
    assert!(page.contains("Nothing was timed on this machine"));
    assert!(page.matches("<img src=\"data:image/svg+xml").count() > 20);
    assert_eq!(page.matches("src=").count(), page.matches("src=\"data:").count());
}

#[test]
fn what_did_not_run_is_named() {
    let page = page(&[]).unwrap();
    assert!(page.contains("Not run: CUB, cuBLAS, PyTorch, torch.compile."));
    assert!(page.contains("<p>Not run.</p>") && !page.contains("Nothing was timed"));
}

#[test]
fn text_stays_text() {
    let page = page(&[("machine", "name,value\nGPU,\"<b>A|B</b> &amp; *c*\n[d](e)\"\n")]).unwrap();
    assert!(page.contains("<td>&lt;b&gt;A|B&lt;/b&gt; &amp;amp; *c* [d](e)</td>"), "{page}");
}

#[test]
fn a_damaged_file_is_named() {
    let error = page(&[("real", &format!("{ROWS}median,u8,small,cpp,fast,1,2\n"))]).unwrap_err();
    assert!(error.to_string().ends_with("real.csv"), "{error}");
}

#[test]
fn a_family_is_the_geometric_mean_over_each_best_peer() {
    let cases = [
        ("max", "cuda-minmax", 2),
        ("max", "cub", 4),
        ("max", "torch", 40),
        ("minmax", "cuda-minmax", 2),
        ("minmax", "cub", 90),
        ("minmax", "torch", 16),
    ];
    let mut kernels = "op,type,rows,cols,input_bytes,peer,microseconds\n".to_owned();
    let mut spreads = "op,type,rows,cols,peer,min,max\n".to_owned();
    for (op, peer, time) in cases {
        kernels += &format!("{op},f32,1,1000,4000,{peer},{time}\n");
        spreads += &format!("{op},f32,1,1000,{peer},{time},{time}\n");
    }
    let limits =
        format!("{ROWS}read,u8,400,plain,900,900,900\nread,u8,8000,plain,2000,2000,2000\n");
    let files = [("kernels", &*kernels), ("kernels-spread", &spreads), ("limits", &limits)];
    let page = page(&files).unwrap();
    let cells = ["max, minmax", "4.00× ±0.1%", "2.00× ±0.1%", "2, 0, 0", "50.0% ±0.1%"];
    assert!(page.contains(&cells.join("</td><td>")), "{page}");
    assert!(page.contains("Not run: cuBLAS, torch.compile."));
    assert!(page.contains("Calls run back to back") && !page.contains("<th>Back to back"));

    let slower = kernels.replace("cuda-minmax,2", "cuda-minmax,4");
    let slower_spreads = spreads.replace("cuda-minmax,2,2", "cuda-minmax,4,4");
    let after_kernel =
        [("kernels-after-kernel", &*slower), ("kernels-after-kernel-spread", &slower_spreads)];
    let page = self::page(&[&files[..], &after_kernel].concat()).unwrap();
    let cells = ["2.00× ±0.1%", "1.00× ±0.1%", "1, 1, 0", "25.0% ±0.1%", "4.00× ±0.1%"];
    assert!(page.contains(&cells.join("</td><td>")), "{page}");
}

#[test]
fn an_operation_is_set_beside_its_fastest_peer_and_the_floor() {
    let selection = "op,type,shape,setting,bytes,peer,microseconds
viewmax,f32,8x8,a,6100000,cuda-minmax,8
viewmax,f32,8x8,a,6100000,torch,80
viewmax,f32,8x8,a,6100000,torch.compile,64
viewmax,f32,8x8,b,0,cuda-minmax,4
viewmax,f32,8x8,b,0,torch,2
";
    let page = page(&[("selection", selection)]).unwrap();
    assert!(
        page.contains(&["views", "2.00×", "0.50×", "1, 0, 1", "2.00×"].join("</td><td>")),
        "{page}"
    );
}

#[test]
fn missed_targets_and_losses_are_named() {
    let selection = "op,type,shape,setting,bytes,peer,microseconds
segmax,f32,8x1,2 uniform,0,cuda-minmax,2
segmax,f32,8x1,2 uniform,0,cub,64
segargmax,f32,8x1,2 skewed,0,cuda-minmax,8
segargmax,f32,8x1,2 skewed,0,cub,4
rowcummax,f32,1x8,,0,cuda-minmax,2
scan_random,u8,1x8x3,axis=1,0,cuda-minmax,6
scattermax,f32,8x1,2 uniform,0,torch,6
";
    let page = page(&[("selection", selection)]).unwrap();
    let both = "segments + segments with indices";
    for cells in [
        ["segments", "32.0×", "32.0×", "1, 0, 0", "1.00×", "12×", "1.5×"],
        [both, "4.00×", "0.50×", "1, 0, 1", "2.00×", "12×, missed", "1.5×, missed"],
        ["row scans", "–", "–", "–", "1.00×", "3×", "1.3×"],
        ["scans, random", "–", "–", "–", "3.00×", "–", "–"],
    ] {
        assert!(page.contains(&cells.join("</td><td>")), "{cells:?} is missing from {page}");
    }
    let (_, losses) = page.split_once("The cases that a peer wins").unwrap();
    let (losses, _) = losses.split_once("</table>").unwrap();
    assert!(losses.contains("2 skewed") && !losses.contains("2 uniform"), "{losses}");
}

/// `format-1` is a results directory as the first release wrote it, cut to a few rows of each file.
#[test]
fn results_of_the_first_release_open() {
    let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1");
    let run = Run::measured(&directory).unwrap();
    let page = report::page(&run, &run.read("code").unwrap(), false).unwrap();
    for text in [
        "rustc 1.95.0",
        "Calls run back to back",
        "<td>max of new odd shapes of bytes</td><td>3.09 µs",
        "<td>54.1 µs",
    ] {
        assert!(page.contains(text), "{text:?} is missing");
    }
}
